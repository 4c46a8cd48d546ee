#include "jit/native_module.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <mutex>
#include <sstream>

#include "acflow/error.hpp"
#include "codegen/kernel_source.hpp"
#include "jit/kernel_cache.hpp"
#include "support/process.hpp"

namespace acflow {
namespace {

/// The values of these fields for the first core.
std::string processor_fields(std::initializer_list<std::string_view> names) {
  std::ifstream info("/proc/cpuinfo");
  std::string values;
  for (std::string line; std::getline(info, line) && !line.empty();) {
    const std::size_t colon = line.find(": ");
    for (const std::string_view name : names) {
      if (line.starts_with(name) && colon != std::string::npos) values += line.substr(colon + 2);
    }
  }
  return values;
}

std::string environment(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): the library never sets a variable
  return value == nullptr || *value == 0 ? otherwise : value;
}

std::vector<std::string> compiler_command() {
#if defined(__x86_64__)
  const char* native = "-march=native";
#else
  const char* native = "-mcpu=native";
#endif
  std::vector<std::string> command{environment("ACFLOW_CXX", "c++"),
                                   "-std=c++20",
                                   "-O2",
                                   native,
                                   "-ffp-contract=fast",
                                   "-fno-math-errno",
                                   "-fno-trapping-math",
                                   "-fno-exceptions",
                                   "-fno-tree-vectorize",
                                   "-fno-stack-protector",
                                   "-fvisibility=hidden",
                                   "-fPIC",
                                   "-shared",
                                   "-pipe",
                                   "-w",
                                   "-DACFLOW_VECTORS",
                                   "-I."};
  std::istringstream extra(environment("ACFLOW_CXXFLAGS", ""));
  for (std::string flag; extra >> flag;) command.push_back(flag);
  return command;
}

std::string compiler_version(const std::string& compiler) {
  static std::mutex mutex;
  static std::map<std::string, std::string> versions;
  const std::scoped_lock lock(mutex);
  if (!versions.contains(compiler)) {
    const auto result = run_process({compiler, "--version"});
    if (!result || result->status != 0) {
      throw BackendUnavailable(
          fmt::format("the cpu backend needs a C++ compiler at run time, and '{}' does not run; install one "
                      "(apt install g++) or name one in ACFLOW_CXX",
                      compiler));
    }
    versions[compiler] = result->output;
  }
  return versions[compiler];
}

std::string compile_library(std::vector<std::string> command, const std::string& source) {
  const TemporaryFolder folder;
  std::filesystem::create_directory(folder.path() / "kernels");
  for (const KernelHeader& header : kernel_headers())
    std::ofstream(folder.path() / header.name) << header.text;
  std::ofstream(folder.path() / "kernel.cpp") << source;
  command.insert(command.end(), {"kernel.cpp", "-o", "kernel.so"});
  const auto result = run_process(command, folder.path());
  if (!result || result->status != 0) {
    throw BackendUnavailable(fmt::format(
        "'{}' could not compile the cpu kernel, which needs GCC 11 or Clang 14 or later:\n{:.1500}",
        command.front(), result ? result->output : ""));
  }
  std::ostringstream bytes;
  bytes << std::ifstream(folder.path() / "kernel.so", std::ios::binary).rdbuf();
  return bytes.str();
}

}  // namespace

std::string processor_name() {
  const std::string name = processor_fields({"model name"});
  return name.empty() ? "CPU" : name;
}

NativeModule::NativeModule(const std::string& source) {
  std::vector<std::string> command = compiler_command();
  // Scheduling before registers are allocated overlaps the packs' long chains with their other work.
  if (compiler_version(command.front()).find("Free Software Foundation") != std::string::npos) {
    command.insert(command.begin() + 1, {"-fschedule-insns", "-fsched-pressure"});
  }
  const std::string recipe =
      fmt::format("{}\n{}\n{}\n{}", fmt::join(command, "\n"), compiler_version(command.front()),
                  processor_fields({"cpu family", "model", "flags", "Features", "CPU part"}), source);
  const std::string binary = cached_binary(recipe, [&] {
    try {
      return compile_library(command, source);
    } catch (const std::runtime_error& error) {
      throw BackendUnavailable(error.what());
    }
  });
  // Loaded from memory, so what runs is what was verified. The descriptor stays open because the loader knows
  // a library by its path, and would take another with the same descriptor for this one.
  file_ = memfd_create("acflow-kernel", MFD_CLOEXEC);
  if (file_ >= 0 && write(file_, binary.data(), binary.size()) == static_cast<ssize_t>(binary.size())) {
    library_ = dlopen(fmt::format("/proc/self/fd/{}", file_).c_str(), RTLD_NOW | RTLD_LOCAL);
  }
  if (library_ == nullptr) {
    const char* reason = dlerror();  // NOLINT(concurrency-mt-unsafe): glibc keeps it per thread
    close(file_);
    throw BackendUnavailable(fmt::format("the cpu kernel could not be loaded: {}",
                                         reason != nullptr ? reason : "no memory for it"));
  }
}

NativeModule::~NativeModule() {
  dlclose(library_);
  // A library that the loader keeps must keep its path to itself.
  if (void* kept = dlopen(fmt::format("/proc/self/fd/{}", file_).c_str(), RTLD_NOW | RTLD_NOLOAD);
      kept == nullptr)
    close(file_);
}

void* NativeModule::symbol(const char* name) const {
  void* address = dlsym(library_, name);
  if (address == nullptr) throw BackendUnavailable(fmt::format("the cpu kernel lacks {}", name));
  return address;
}

}  // namespace acflow
