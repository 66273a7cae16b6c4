// A FUSE pass-through file system that behaves like the macOS default: lookups ignore letter case and Unicode
// normalization, and directory entries keep their spelling. Of the non-ASCII letters, it folds only "é".
// Usage: casefold-fs <backing directory> <mount point>
#define FUSE_USE_VERSION 31
#define _GNU_SOURCE
#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fuse.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char *backing_directory;

static void fold_name(const char *name, char *folded) {
  while (*name) {
    if (!strncmp(name, "\xc3\xa9", 2) || !strncmp(name, "\xc3\x89", 2)) {
      folded = stpcpy(folded, "e\xcc\x81");
      name += 2;
    } else {
      *folded++ = tolower((unsigned char)*name++);
    }
  }
  *folded = 0;
}

// Appends "/name" to `path`, in the spelling of the matching directory entry if there is one.
static void append_component(char *path, const char *name) {
  char expected[2 * NAME_MAX], actual[2 * NAME_MAX];
  struct stat stats;
  char *end = path + strlen(path);
  sprintf(end, "/%s", name);
  if (!lstat(path, &stats)) return;
  *end = 0;
  DIR *directory = opendir(path);
  fold_name(name, expected);
  for (struct dirent *entry; directory && (entry = readdir(directory));) {
    fold_name(entry->d_name, actual);
    if (strcmp(expected, actual)) continue;
    name = entry->d_name;
    break;
  }
  sprintf(end, "/%s", name);
  if (directory) closedir(directory);
}

static char *resolve_path(const char *path, char *resolved) {
  char copy[PATH_MAX], *rest = strcpy(copy, path);
  strcpy(resolved, backing_directory);
  for (char *name; (name = strtok_r(rest, "/", &rest));) append_component(resolved, name);
  return resolved;
}

#define RESOLVE(path) resolve_path(path, (char[PATH_MAX]){0})
#define FILE_INFO struct fuse_file_info *file

static int to_result(long value) { return value < 0 ? -errno : value; }

static void *fs_init(struct fuse_conn_info *connection, struct fuse_config *config) {
  config->use_ino = config->hard_remove = 1;
  config->entry_timeout = config->attr_timeout = config->negative_timeout = 0;
  return NULL;
}

static int fs_getattr(const char *path, struct stat *stats, FILE_INFO) {
  return to_result(file ? fstat(file->fh, stats) : lstat(RESOLVE(path), stats));
}

static int fs_readlink(const char *path, char *target, size_t size) {
  int length = to_result(readlink(RESOLVE(path), target, size - 1));
  if (length < 0) return length;
  target[length] = 0;
  return 0;
}

static int fs_readdir(const char *path, void *buffer, fuse_fill_dir_t fill, off_t offset, FILE_INFO,
                      enum fuse_readdir_flags flags) {
  DIR *directory = opendir(RESOLVE(path));
  if (!directory) return -errno;
  for (struct dirent *entry; (entry = readdir(directory));) {
    struct stat stats = {.st_ino = entry->d_ino, .st_mode = DTTOIF(entry->d_type)};
    fill(buffer, entry->d_name, &stats, 0, 0);
  }
  return closedir(directory);
}

static int fs_rename(const char *from, const char *to, unsigned flags) {
  char *source = RESOLVE(from), *destination = RESOLVE(to);
  // Renaming a file onto itself changes the spelling of its name.
  if (!strcmp(source, destination)) strcpy(strrchr(destination, '/'), strrchr(to, '/'));
  return to_result(renameat2(AT_FDCWD, source, AT_FDCWD, destination, flags));
}

static int fs_create(const char *path, mode_t mode, FILE_INFO) {
  int descriptor = to_result(open(RESOLVE(path), file->flags, mode));
  file->fh = descriptor;
  return descriptor < 0 ? descriptor : 0;
}

static int fs_read(const char *path, char *buffer, size_t size, off_t offset, FILE_INFO) {
  return to_result(pread(file->fh, buffer, size, offset));
}

static int fs_write(const char *path, const char *buffer, size_t size, off_t offset, FILE_INFO) {
  return to_result(pwrite(file->fh, buffer, size, offset));
}

static int fs_truncate(const char *path, off_t size, FILE_INFO) {
  return to_result(file ? ftruncate(file->fh, size) : truncate(RESOLVE(path), size));
}

static int fs_utimens(const char *path, const struct timespec times[2], FILE_INFO) {
  return to_result(utimensat(AT_FDCWD, RESOLVE(path), times, AT_SYMLINK_NOFOLLOW));
}

static int fs_open(const char *path, FILE_INFO) { return fs_create(path, 0, file); }
static int fs_release(const char *path, FILE_INFO) { return to_result(close(file->fh)); }
static int fs_mkdir(const char *path, mode_t mode) { return to_result(mkdir(RESOLVE(path), mode)); }
static int fs_rmdir(const char *path) { return to_result(rmdir(RESOLVE(path))); }
static int fs_unlink(const char *path) { return to_result(unlink(RESOLVE(path))); }
static int fs_symlink(const char *target, const char *path) { return to_result(symlink(target, RESOLVE(path))); }
static int fs_link(const char *from, const char *to) { return to_result(link(RESOLVE(from), RESOLVE(to))); }
static int fs_chmod(const char *path, mode_t mode, FILE_INFO) { return to_result(chmod(RESOLVE(path), mode)); }

static const struct fuse_operations operations = {
    .init = fs_init,         .getattr = fs_getattr, .readlink = fs_readlink, .readdir = fs_readdir,
    .rename = fs_rename,     .create = fs_create,   .read = fs_read,         .write = fs_write,
    .truncate = fs_truncate, .utimens = fs_utimens, .open = fs_open,         .release = fs_release,
    .mkdir = fs_mkdir,       .rmdir = fs_rmdir,     .unlink = fs_unlink,     .symlink = fs_symlink,
    .link = fs_link,         .chmod = fs_chmod,
};

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  backing_directory = argv[1];
  char *arguments[] = {argv[0], "-s", argv[2]};
  return fuse_main(3, arguments, &operations, NULL);
}
