// The program that runs on the device, and the messages that it understands.
#pragma once

#include <cstdint>
#include <string_view>

namespace riscv {

// Both sides are little-endian, and are built from this one file, so the messages have no version.

enum class verb : std::uint64_t { start, load, launch, fill, upload, download, copy };

/// `payload_bytes` bytes follow it. Addresses are the device's.
struct request {
  verb action;
  std::uint64_t address = 0;  ///< What is written to, or the kernel that is launched.
  std::uint64_t source = 0;   ///< What is read from.
  std::uint64_t count = 0;    ///< Of bytes, or of items. A load has the entry's name after these.
  std::uint64_t payload_bytes = 0;
};

/// Each request ends in one reply that is not `printed`.
enum class outcome : std::uint64_t { done, refused, printed };

/// `payload_bytes` bytes follow it: what was downloaded, a reason, or a kernel's text.
struct reply {
  outcome result;
  std::uint64_t address;
  std::uint64_t payload_bytes;
};

/// It is compiled when a device is first opened, so building berth needs no cross compiler.
inline constexpr std::string_view firmware_source = R"c(
#include <dlfcn.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum verb { START, LOAD, LAUNCH, FILL, UPLOAD, DOWNLOAD, COPY };
enum outcome { DONE, REFUSED, PRINTED };

struct request { uint64_t action; char *address, *source; uint64_t count, payload_bytes; };
struct reply { uint64_t result; void* address; uint64_t payload_bytes; };

typedef void kernel(const uint64_t* words, int64_t begin, int64_t end);
typedef int printer(const char* format, ...);

/* The input ends when the host is gone. */
static void receive(void* destination, size_t bytes) {
  if (fread(destination, 1, bytes, stdin) != bytes) exit(0);
}

static void answer(enum outcome result, void* address, const void* payload, size_t bytes) {
  const struct reply head = {result, address, bytes};
  fwrite(&head, sizeof head, 1, stdout);
  fwrite(payload, 1, bytes, stdout);
  fflush(stdout);
}

static void done(void* address) { answer(DONE, address, "", 0); }
static void refuse(const char* reason) { answer(REFUSED, NULL, reason, strlen(reason)); }

static int print(const char* format, ...) {
  char* text;
  va_list values;
  va_start(values, format);
  const int length = vasprintf(&text, format, values);
  va_end(values);
  if (length < 0) return length;
  answer(PRINTED, NULL, text, length);
  free(text);
  return length;
}

/* The host shares this memory out. A page costs nothing until it is touched. */
static void start(size_t bytes) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  void* const memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (memory == MAP_FAILED) refuse("there is no room for the device's memory");
  else done(memory);
}

static void load(const char* code, size_t bytes, const char* entry) {
  /* dlopen would take a path that it has seen before for the same library. */
  static unsigned loads;
  const char* const folder = getenv("TMPDIR");
  char path[4096];
  snprintf(path, sizeof path, "%s/berth-riscv-%u-XXXXXX", folder && *folder ? folder : "/tmp",
           ++loads);
  const int file = mkstemp(path);
  const int is_written = file >= 0 && write(file, code, bytes) == (ssize_t)bytes;
  void* const library = is_written ? dlopen(path, RTLD_NOW) : NULL;
  if (file >= 0) close(file), unlink(path);

  void* const function = library ? dlsym(library, entry) : NULL;
  if (!function) {
    refuse(is_written ? dlerror() : "a kernel cannot be stored. Set TMPDIR to a writable folder");
    return;
  }
  snprintf(path, sizeof path, "%s_print", entry);
  printer** const hook = dlsym(library, path);
  if (hook) *hook = print;
  done(function);
}

/* Each round doubles what is filled. */
static void fill(char* first, size_t bytes, const char* pattern, size_t filled) {
  memcpy(first, pattern, filled);
  for (; filled < bytes; filled *= 2)
    memcpy(first + filled, first, filled < bytes - filled ? filled : bytes - filled);
}

static void serve(struct request next, const char* payload) {
  switch (next.action) {
    case START: start(next.count); return;
    case LOAD: load(payload, next.count, payload + next.count); return;
    case DOWNLOAD: answer(DONE, NULL, next.source, next.count); return;
    case LAUNCH: ((kernel*)next.address)((const uint64_t*)payload, 0, next.count); break;
    case FILL: fill(next.address, next.count, payload, next.payload_bytes); break;
    case COPY: memcpy(next.address, next.source, next.count); break;
    case UPLOAD: break;
  }
  done(NULL);
}

int main(void) {
  /* The emulator would leave a file as large as the memory when a kernel crashes. */
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  for (;;) {
    struct request next;
    receive(&next, sizeof next);
    char* const payload = next.action == UPLOAD ? NULL : calloc(next.payload_bytes + 1, 1);
    receive(next.action == UPLOAD ? next.address : payload, next.payload_bytes);
    serve(next, payload);
    free(payload);
  }
}
)c";

}  // namespace riscv
