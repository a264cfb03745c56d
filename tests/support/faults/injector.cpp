// The plan of faults, the heap, threads and tools.
#include "injector.hpp"

#include <dirent.h>
#include <malloc.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <berth/core/compiler.hpp>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <new>

#include "state.hpp"

namespace test::faults {
namespace {

std::atomic<long> call_count{0};
std::atomic<const char*> first_struck{nullptr};
std::atomic<long> blocks{0};
std::atomic<long> threads{0};
char watched[512];

/// Only the main thread and those that berth starts take it down to 0.
constinit thread_local int exemptions = 1;
[[maybe_unused]] const int main_thread_exemptions = exemptions = 0;

bool refuses_memory(const char* name) {
  if (exemptions > 0 || !strikes(site::allocation, name)) return false;
  errno = ENOMEM;
  return true;
}

/// A block's last usable byte tells whether it is counted.
unsigned char& mark_of(void* block) {
  return static_cast<unsigned char*>(block)[::malloc_usable_size(block) - 1];
}

void* take_block(std::size_t bytes, std::size_t alignment) noexcept {
  const bool counts = exemptions == 0;
  if (bytes > PTRDIFF_MAX || refuses_memory("operator new")) return nullptr;
  void* block = nullptr;
  if (::posix_memalign(&block, alignment < 16 ? 16 : alignment, bytes + 1) != 0) return nullptr;
  mark_of(block) = counts ? 1 : 0;
  if (counts) ++blocks;
  return block;
}

void* require(void* block) {
  if (block == nullptr) throw std::bad_alloc{};
  return block;
}

void free_block(void* block) noexcept {
  if (block == nullptr) return;
  if (mark_of(block) == 1) {
    --blocks;
    // Whoever still reads it gets a wrong result.
    std::memset(block, 0xdd, ::malloc_usable_size(block));
    asm volatile("" : : "r"(block) : "memory");
  }
  std::free(block);
}

[[noreturn]] void give_up(const char* what) {
  disarm();
  std::fprintf(stderr, "%s while %s\n", what, watched);
  std::abort();
}

}  // namespace

std::atomic<bool> is_armed{false};
plan armed;

bool is_exhaustive() {
  const char* const chosen = std::getenv("BERTH_TEST_ALL_FAULTS");
  return chosen != nullptr && *chosen != '\0';
}

void arm(const plan& next) {
  armed = next;
  call_count = 0;
  first_struck = nullptr;
  is_armed = true;
}

void disarm() {
  is_armed = false;
}

long calls() {
  return call_count;
}

bool has_struck() {
  return first_struck != nullptr;
}

const char* struck_call() {
  return has_struck() ? first_struck.load() : "nothing";
}

bool strikes(site where, const char* name) {
  if (!is_armed || where != armed.where) return false;
  const long number = ++call_count;
  if (armed.nth == 0 || number < armed.nth) return false;
  if (armed.lasts == span::fatal) std::raise(SIGKILL);
  if (number == armed.nth) first_struck = name;
  return number == armed.nth || armed.lasts != span::once;
}

exempt::exempt() {
  begin();
}

exempt::~exempt() {
  end();
}

void exempt::begin() {
  ++exemptions;
}

void exempt::end() {
  --exemptions;
}

long live_blocks() {
  return blocks;
}

long live_threads() {
  return threads;
}

long open_descriptors() {
  long count = 0;
  DIR* const folder = ::opendir("/proc/self/fd");
  while (::readdir(folder) != nullptr) {
    ++count;
  }
  ::closedir(folder);
  return count;
}

watchdog::watchdog(const std::string& doing) {
  std::snprintf(watched, sizeof watched, "%s", doing.c_str());
  std::set_terminate([] { give_up("std::terminate was called"); });
  std::signal(SIGSEGV, [](int) { give_up("it crashed"); });
  std::signal(SIGALRM, [](int) { give_up("it hung"); });
  ::alarm(120);
}

watchdog::~watchdog() {
  ::alarm(0);
}

int start_child(const std::function<bool()>& work) {
  std::fflush(nullptr);
  const int id = ::fork();
  if (id != 0) return id;
  const watchdog watching{"a child process worked"};
  try {
    ::_exit(work() ? 0 : 1);
  } catch (const std::exception& thrown) {
    std::fprintf(stderr, "a child process failed: %s\n", thrown.what());
    ::_exit(2);
  }
}

int finish_child(int id) {
  int status = 0;
  if (id < 0 || ::waitpid(id, &status, 0) != id) return 255;
  return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace test::faults

using namespace test::faults;

// The sanitizers would answer any form that is left out.
// clang-format off
using std::align_val_t;
using std::nothrow_t;
using std::size_t;
void* operator new(size_t bytes) { return require(take_block(bytes, 0)); }
void* operator new[](size_t bytes) { return require(take_block(bytes, 0)); }
void* operator new(size_t bytes, align_val_t unit) { return require(take_block(bytes, size_t(unit))); }
void* operator new[](size_t bytes, align_val_t unit) { return require(take_block(bytes, size_t(unit))); }
void* operator new(size_t bytes, const nothrow_t&) noexcept { return take_block(bytes, 0); }
void* operator new[](size_t bytes, const nothrow_t&) noexcept { return take_block(bytes, 0); }
void operator delete(void* block) noexcept { free_block(block); }
void operator delete[](void* block) noexcept { free_block(block); }
void operator delete(void* block, size_t) noexcept { free_block(block); }
void operator delete[](void* block, size_t) noexcept { free_block(block); }
void operator delete(void* block, align_val_t) noexcept { free_block(block); }
void operator delete[](void* block, align_val_t) noexcept { free_block(block); }
void operator delete(void* block, size_t, align_val_t) noexcept { free_block(block); }
void operator delete[](void* block, size_t, align_val_t) noexcept { free_block(block); }
// clang-format on

// NOLINTBEGIN(bugprone-reserved-identifier): the linker and the C library give these names.
extern "C" {

#if defined(__GLIBC__) && !defined(BERTH_DETAIL_MEMORY_SANITIZER) && \
    !defined(BERTH_DETAIL_THREAD_SANITIZER)
void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_realloc(void*, size_t);

void* malloc(size_t bytes) noexcept {
  return refuses_memory("malloc") ? nullptr : __libc_malloc(bytes);
}

void* calloc(size_t count, size_t bytes) noexcept {
  return refuses_memory("calloc") ? nullptr : __libc_calloc(count, bytes);
}

void* realloc(void* block, size_t bytes) noexcept {
  return refuses_memory("realloc") ? nullptr : __libc_realloc(block, bytes);
}
#endif

decltype(pthread_create) __real_pthread_create;
decltype(pthread_join) __real_pthread_join;
decltype(posix_spawn) __real_posix_spawn;

int __wrap_pthread_create(pthread_t* made, const pthread_attr_t* attributes, void* (*body)(void*),
                          void* argument) {
  if (refuses_memory("pthread_create")) return EAGAIN;
  struct start {
    void* (*body)(void*);
    void* argument;
  };
  const auto run = [](void* given) {
    const start own = *static_cast<start*>(given);
    delete static_cast<start*>(given);
    exemptions = 0;
    return own.body(own.argument);
  };
  const exempt own_blocks;
  ++threads;
  return __real_pthread_create(made, attributes, run, new start{body, argument});
}

int __wrap_pthread_join(pthread_t thread, void** result) {
  --threads;
  return __real_pthread_join(thread, result);
}

int __wrap_posix_spawn(pid_t* id, const char* path, const posix_spawn_file_actions_t* actions,
                       const posix_spawnattr_t* attributes, char* const* words,
                       char* const* variables) {
  if (strikes(site::compile, "a compiler")) path = "/bin/false";
  return __real_posix_spawn(id, path, actions, attributes, words, variables);
}
}
// NOLINTEND(bugprone-reserved-identifier)
