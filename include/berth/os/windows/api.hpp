// The calls of 64-bit Windows that berth makes, and its text.
//
// <windows.h> would give the application hundreds of macros. These declarations have names of their
// own, and are bound by symbol, so they agree with it whether it comes before, after or not at all.
#pragma once
#if defined(_WIN32)

#include <berth/core/text.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace berth::detail::windows {

static_assert(sizeof(void*) == 8, "berth: on Windows, build for 64 bits.");

using handle = void*;
using word = std::uint32_t;

/// In units of 100 ns since 1601.
struct file_time {
  word low, high;
};

struct file_facts {
  word attributes;
  file_time created, used, changed;
  word volume, size_high, size_low, links, index_high, index_low;
};

struct folder_entry {
  word attributes;
  file_time created, used, changed;
  word size_high, size_low, reserved[2];
  wchar_t name[260], short_name[14];
};

struct file_position {
  std::uintptr_t internal[2];
  std::uint64_t offset;
  handle event;
};

struct memory_facts {
  word length, load;
  std::uint64_t physical, others[6];
};

word last_error() noexcept asm("GetLastError");
word format_message(word, const void*, word, word, wchar_t*, word, void*) noexcept
    asm("FormatMessageW");
int to_wide(unsigned, word, const char*, int, wchar_t*, int) noexcept asm("MultiByteToWideChar");
int from_wide(unsigned, word, const wchar_t*, int, char*, int, const char*, int*) noexcept
    asm("WideCharToMultiByte");

handle create_file(const wchar_t*, word, word, void*, word, word, handle) noexcept
    asm("CreateFileW");
int close_handle(handle) noexcept asm("CloseHandle");
int read_file(handle, void*, word, word*, file_position*) noexcept asm("ReadFile");
int write_file(handle, const void*, word, word*, file_position*) noexcept asm("WriteFile");
int lock_file(handle, word, word, word, word) noexcept asm("LockFile");
int flush_file(handle) noexcept asm("FlushFileBuffers");
word file_type(handle) noexcept asm("GetFileType");
int get_file_facts(handle, file_facts*) noexcept asm("GetFileInformationByHandle");
int set_file_fact(handle, int, void*, word) noexcept asm("SetFileInformationByHandle");
int set_file_times(handle, const file_time*, const file_time*, const file_time*) noexcept
    asm("SetFileTime");
void get_time(file_time*) noexcept asm("GetSystemTimeAsFileTime");
word attributes(const wchar_t*) noexcept asm("GetFileAttributesW");
int set_attributes(const wchar_t*, word) noexcept asm("SetFileAttributesW");
word full_path(const wchar_t*, word, wchar_t*, wchar_t**) noexcept asm("GetFullPathNameW");
word final_path(handle, wchar_t*, word, word) noexcept asm("GetFinalPathNameByHandleW");
word temporary_path(word, wchar_t*) noexcept asm("GetTempPathW");
int move_file(const wchar_t*, const wchar_t*, word) noexcept asm("MoveFileExW");
int delete_file(const wchar_t*) noexcept asm("DeleteFileW");
int create_folder(const wchar_t*, void*) noexcept asm("CreateDirectoryW");
int remove_folder(const wchar_t*) noexcept asm("RemoveDirectoryW");
handle find_first(const wchar_t*, folder_entry*) noexcept asm("FindFirstFileW");
int find_next(handle, folder_entry*) noexcept asm("FindNextFileW");
int end_finding(handle) noexcept asm("FindClose");
handle create_mapping(handle, void*, word, word, word, const wchar_t*) noexcept
    asm("CreateFileMappingW");
void* map_view(handle, word, word, word, std::size_t) noexcept asm("MapViewOfFile");
int unmap_view(const void*) noexcept asm("UnmapViewOfFile");

handle load_library(const wchar_t*) noexcept asm("LoadLibraryW");
int free_library(handle) noexcept asm("FreeLibrary");
void* find_symbol(handle, const char*) noexcept asm("GetProcAddress");
int set_error_mode(word, word*) noexcept asm("SetThreadErrorMode");

void lock(void**) noexcept asm("AcquireSRWLockExclusive");
unsigned char try_lock(void**) noexcept asm("TryAcquireSRWLockExclusive");
void unlock(void**) noexcept asm("ReleaseSRWLockExclusive");
int sleep_on(void**, void**, word, word) noexcept asm("SleepConditionVariableSRW");
void wake_all(void**) noexcept asm("WakeAllConditionVariable");
handle begin_thread(void*, unsigned, unsigned (*)(void*), void*, unsigned, unsigned*) noexcept
    asm("_beginthreadex");
word wait_for(handle, word) noexcept asm("WaitForSingleObject");
word thread_id() noexcept asm("GetCurrentThreadId");
int yield_thread() noexcept asm("SwitchToThread");
void sleep_for(word) noexcept asm("Sleep");
int ticks(std::int64_t*) noexcept asm("QueryPerformanceCounter");
int ticks_in_second(std::int64_t*) noexcept asm("QueryPerformanceFrequency");

word process_id() noexcept asm("GetCurrentProcessId");
handle this_process() noexcept asm("GetCurrentProcess");
int allowed_processors(handle, std::uint64_t*, std::uint64_t*) noexcept
    asm("GetProcessAffinityMask");
word active_processors(std::uint16_t) noexcept asm("GetActiveProcessorCount");
int get_memory_facts(memory_facts*) noexcept asm("GlobalMemoryStatusEx");
word environment_variable(const wchar_t*, wchar_t*, word) noexcept asm("GetEnvironmentVariableW");

inline constexpr word for_ever = ~word{0};
inline constexpr unsigned utf8 = 65001;

/// What is no UTF-8 is taken to be in the system's code page, as the arguments of `main` are.
BERTH_DETAIL_COLD inline std::wstring wide(std::string_view bytes) {
  constexpr word strictly = 8;
  constexpr unsigned system_code_page = 0;
  std::wstring out(bytes.size(), L'\0');
  const int size = static_cast<int>(bytes.size());
  int length = to_wide(utf8, strictly, bytes.data(), size, out.data(), size);
  if (length == 0) length = to_wide(system_code_page, 0, bytes.data(), size, out.data(), size);
  out.resize(static_cast<std::size_t>(length));
  return out;
}

BERTH_DETAIL_COLD inline std::string narrow(std::wstring_view units) {
  std::string out(3 * units.size(), '\0');
  const int size = static_cast<int>(units.size());
  const int length = from_wide(utf8, 0, units.data(), size, out.data(), 3 * size, nullptr, nullptr);
  out.resize(static_cast<std::size_t>(length));
  return out;
}

/// The text from `fill(buffer, size)`, which returns its length, or the size that it needs. It is
/// empty on failure.
template <class Fill>
std::string fetched(const Fill& fill) {
  std::wstring units;
  for (word length = 260;;) {
    units.resize(length + 1);
    length = fill(units.data(), length + 1);
    if (length < units.size()) return narrow({units.data(), length});
  }
}

BERTH_DETAIL_COLD inline std::string error_text(word code) {
  constexpr word from_system_without_inserts = 0x1200;
  const std::string words = fetched([code](wchar_t* buffer, word size) {
    return format_message(from_system_without_inserts, nullptr, code, 0, buffer, size, nullptr);
  });
  return text({"error ", code, words.empty() ? "" : ": ", trimmed(words)});
}

}  // namespace berth::detail::windows

#endif
