// A stand-in for NVRTC that compiles CUDA C++ for the host, with g++.
#include <fcntl.h>
#include <nvrtc.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "kernel_interface.hpp"

struct _nvrtcProgram {  // NOLINT(bugprone-reserved-identifier)
  std::string source;
  std::string log;
  std::string image;
  bool is_ptx = false;
};

namespace {

constexpr int architectures[] = {75, 80, 86, 89, 90, 100, 120};

std::string contents_of(const std::string& path) {
  std::string contents;
  std::FILE* const file = std::fopen(path.c_str(), "rb");
  if (file == nullptr) return contents;
  char piece[4096];
  while (const std::size_t count = std::fread(piece, 1, sizeof piece, file)) {
    contents.append(piece, count);
  }
  std::fclose(file);
  return contents;
}

/// A line that exports each kernel that is declared extern "C". Other names would be mangled.
std::string entries_of(const std::string& source) {
  const bool has_barriers = source.find("__syncthreads") != std::string::npos ||
                            source.find("__shfl") != std::string::npos;
  std::string lines;
  for (std::size_t at = 0; (at = source.find("__global__", at)) != std::string::npos; ++at) {
    if (source.find("extern \"C\"", source.find_last_of(";}", at) + 1) > at) continue;
    std::string most_threads = "1024";
    std::size_t open = source.find('(', at);
    if (open == std::string::npos) break;
    if (source.find("__launch_bounds__", at) < open) {
      most_threads = source.substr(open + 1, source.find_first_of(",)", open) - open - 1);
      open = source.find('(', open + 1);
    }
    const std::size_t end = source.find_last_not_of(" \n", open - 1) + 1;
    const std::size_t begin = source.find_last_of(" \n)", end - 1) + 1;
    lines += "\nSTAND_IN_ENTRY(" + source.substr(begin, end - begin) + ", " + most_threads +
             (has_barriers ? ", true)" : ", false)");
  }
  return lines + "\n";
}

/// Shared memory whose size the launch gives is always as large as it can be.
std::string with_static_shared(std::string source) {
  for (std::size_t at = 0; (at = source.find("extern __shared__", at)) != std::string::npos;) {
    source.erase(at, std::strlen("extern "));
    if ((at = source.find("[]", at)) != std::string::npos) source.insert(at + 1, "49152");
  }
  return source;
}

bool run(const std::vector<std::string>& words, const std::string& log) {
  std::vector<char*> pointers;
  for (const std::string& word : words) {
    pointers.push_back(const_cast<char*>(word.c_str()));
  }
  pointers.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT,
                                     0600);
  pid_t child = 0;
  const int failure =
      ::posix_spawnp(&child, pointers[0], &actions, nullptr, pointers.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  return failure == 0 && ::waitpid(child, &status, 0) == child && status == 0;
}

/// Gives the shared object, or nothing and a log.
std::string build(_nvrtcProgram& program, const std::vector<std::string>& definitions) {
  const char* const root = std::getenv("TMPDIR");
  std::string folder = std::string{root != nullptr ? root : "/tmp"} + "/berth-stand-in-XXXXXX";
  if (::mkdtemp(folder.data()) == nullptr) return {};
  const std::string source = folder + "/kernel.cu";
  const std::string object = folder + "/kernel.so";
  const std::string log = folder + "/log";
  if (std::FILE* const file = std::fopen(source.c_str(), "w")) {
    std::fputs((with_static_shared(program.source) + entries_of(program.source)).c_str(), file);
    std::fclose(file);
  }
  const std::string_view here = __FILE__;
  const std::string prelude = std::string{here.substr(0, here.rfind('/'))} + "/kernel_prelude.inc";
  std::vector<std::string> words{"g++",
                                 "-std=c++17",
                                 "-w",
                                 "-pipe",
                                 "-ffp-contract=off",
                                 "-fwrapv",
                                 "-fno-exceptions",
                                 "-fno-gnu-unique",
                                 "-fvisibility=hidden",
                                 "-fsanitize=kernel-address",
                                 "--param=asan-instrumentation-with-call-threshold=0",
                                 "-fPIC",
                                 "-shared",
                                 "-nostdlib",
                                 "-s",
                                 "-Wl,-z,noseparate-code",
                                 "-include",
                                 prelude,
                                 "-x",
                                 "c++",
                                 source,
                                 "-o",
                                 object};
  words.insert(words.end(), definitions.begin(), definitions.end());
  std::string built = run(words, log) ? contents_of(object) : "";
  program.log = contents_of(log);
  for (const std::string& path : {source, object, log, folder}) {
    std::remove(path.c_str());
  }
  return built;
}

bool is_known(const std::string& architecture) {
  for (const int known : architectures) {
    const std::string number = std::to_string(known);
    if (architecture == "sm_" + number || architecture == "compute_" + number) return true;
  }
  return false;
}

nvrtcResult measure(const std::string& text, std::size_t* size) {
  *size = text.size() + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult give(const std::string& text, char* room) {
  std::memcpy(room, text.c_str(), text.size() + 1);
  return NVRTC_SUCCESS;
}

}  // namespace

// No real version has this number, so the two never share an entry of the kernel cache.
nvrtcResult nvrtcVersion(int* major, int* minor) {
  *major = 13;
  *minor = 99;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetNumSupportedArchs(int* count) {
  *count = static_cast<int>(std::size(architectures));
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int* room) {
  std::memcpy(room, architectures, sizeof architectures);
  return NVRTC_SUCCESS;
}

const char* nvrtcGetErrorString(nvrtcResult result) {
  return result == NVRTC_ERROR_INVALID_OPTION ? "NVRTC_ERROR_INVALID_OPTION"
                                              : "NVRTC_ERROR_COMPILATION";
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* made, const char* source, const char*, int,
                               const char* const*, const char* const*) {
  *made = new _nvrtcProgram{source, {}, {}};
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  delete *program;
  *program = nullptr;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* options) {
  std::string architecture = "sm_75";
  std::vector<std::string> definitions;
  for (int at = 0; at < count; ++at) {
    const std::string_view option = options[at];
    if (option.starts_with("--gpu-architecture="))
      architecture = option.substr(option.find('=') + 1);
    if (option.starts_with("-D")) definitions.emplace_back(option);
    if (!option.starts_with('-')) return NVRTC_ERROR_INVALID_OPTION;
  }
  if (!is_known(architecture)) return NVRTC_ERROR_INVALID_OPTION;
  const std::string object = build(*program, definitions);
  if (object.empty()) return NVRTC_ERROR_COMPILATION;
  program->is_ptx = architecture.starts_with("compute");
  program->image = stand_in::image_signature + architecture + " ";
  for (const char byte : object) {
    program->image += "0123456789abcdef"[static_cast<unsigned char>(byte) / 16];
    program->image += "0123456789abcdef"[static_cast<unsigned char>(byte) % 16];
  }
  program->image += '.';
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t* size) {
  return measure(program->log, size);
}
nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* room) {
  return give(program->log, room);
}
nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t* size) {
  return measure(program->image, size);
}
nvrtcResult nvrtcGetPTX(nvrtcProgram program, char* room) {
  return give(program->image, room);
}
nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* room) {
  return give(program->image, room);
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* size) {
  *size = program->is_ptx ? 0 : program->image.size() + 1;
  return NVRTC_SUCCESS;
}
