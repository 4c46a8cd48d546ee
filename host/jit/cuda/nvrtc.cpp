#include "jit/cuda/nvrtc.hpp"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <fmt/format.h>
#include <nvrtc.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <vector>

#include "acflow/error.hpp"
#include "codegen/kernel_source.hpp"
#include "jit/kernel_cache.hpp"

namespace acflow {
namespace {

namespace fs = std::filesystem;

constexpr int toolkit_major = CUDART_VERSION / 1000;
constexpr const char* entry_include = "#include \"kernels/gpu_entry.hpp\"\n";

/// Where to look, in order. The bare name leaves the search to the loader.
std::vector<fs::path> nvrtc_files() {
  const auto variable = [](const char* name) {
    const char* value =
        std::getenv(name);  // NOLINT(concurrency-mt-unsafe): the library never sets a variable
    return fs::path(value != nullptr ? value : "");
  };
  if (const fs::path named = variable("ACFLOW_NVRTC"); !named.empty()) return {named};
  const std::string name = fmt::format("libnvrtc.so.{}", toolkit_major);
  std::vector<fs::path> files{name};
  for (const fs::path& root : {variable("CUDA_HOME"), variable("CUDA_PATH"), fs::path("/usr/local/cuda")}) {
    if (root.is_absolute()) files.insert(files.end(), {root / "lib64" / name, root / "lib" / name});
  }
  files.push_back(fs::path(ACFLOW_CUDA_LIBRARY_FOLDER) / name);
  return files;
}

/// The library stays loaded for the life of the process.
class Nvrtc {
 public:
  static const Nvrtc& loaded() {
    static const Nvrtc nvrtc;
    return nvrtc;
  }

#define ACFLOW_NVRTC(name) symbol<decltype(name)>(#name)

  /// The architecture itself if NVRTC knows it, or else the latest one before it.
  [[nodiscard]] int nearest(int architecture) const {
    const auto after = std::ranges::upper_bound(architectures_, architecture);
    if (after == architectures_.begin()) {
      throw BackendUnavailable(fmt::format(
          "NVRTC {}.{} cannot compile for a GPU of compute capability {}.{}; build acflow with an "
          "older CUDA Toolkit",
          major_, minor_, architecture / 10, architecture % 10));
    }
    return *(after - 1);
  }

  [[nodiscard]] std::vector<std::string> options(int architecture) const {
    const int known = nearest(architecture);
    // Fast math touches only single precision, where it flushes subnormals and lets division and square roots
    // be two units off in the last place. It keeps NaN, infinity and the order of sums.
    std::vector<std::string> options{
        "--std=c++20",
        fmt::format("--gpu-architecture={}_{}", known == architecture ? "sm" : "compute", known),
        "--device-as-default-execution-space",
        "--use_fast_math",
        "--disable-warnings",
        "--modify-stack-limit=false",
        "--ptxas-options=-v"};
    // NVRTC's own cache would start the driver, and leave the log empty.
    if (major_ > 12 || minor_ >= 9) options.emplace_back("--no-cache");
    return options;
  }

  [[nodiscard]] GpuBuild compile(const std::string& source, int architecture) const {
    std::vector<const char*> names;
    std::vector<const char*> texts;
    for (const KernelHeader& header : kernel_headers()) {
      names.push_back(header.name);
      texts.push_back(header.text);
    }
    nvrtcProgram program = nullptr;
    check(ACFLOW_NVRTC(nvrtcCreateProgram)(&program, (source + entry_include).c_str(), "kernel.cu",
                                           static_cast<int>(names.size()), texts.data(), names.data()));
    const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(
        &program, ACFLOW_NVRTC(nvrtcDestroyProgram));
    const auto fetch = [&](auto get_size, auto get) {
      std::size_t size = 0;
      check(get_size(program, &size));
      std::string bytes(size, '\0');
      check(get(program, bytes.data()));
      return bytes;
    };

    const std::vector<std::string> words = options(architecture);
    std::vector<const char*> arguments;
    for (const std::string& word : words) arguments.push_back(word.c_str());
    const nvrtcResult result =
        ACFLOW_NVRTC(nvrtcCompileProgram)(program, static_cast<int>(arguments.size()), arguments.data());
    GpuBuild build{.ptx = nearest(architecture) != architecture,
                   .log = fetch(ACFLOW_NVRTC(nvrtcGetProgramLogSize), ACFLOW_NVRTC(nvrtcGetProgramLog))};
    std::erase(build.log, '\0');
    check(result, build.log);
    build.image = build.ptx ? fetch(ACFLOW_NVRTC(nvrtcGetPTXSize), ACFLOW_NVRTC(nvrtcGetPTX))
                            : fetch(ACFLOW_NVRTC(nvrtcGetCUBINSize), ACFLOW_NVRTC(nvrtcGetCUBIN));
    return build;
  }

  /// Patch releases share a version, so the size of the file tells them apart.
  [[nodiscard]] std::string identity() const {
    Dl_info place{};
    std::error_code ignored;
    const bool found = dladdr(dlsym(library_, "nvrtcVersion"), &place) != 0;
    return fmt::format("NVRTC {}.{} {}", major_, minor_, found ? fs::file_size(place.dli_fname, ignored) : 0);
  }

 private:
  Nvrtc() {
    const std::vector<fs::path> files = nvrtc_files();
    const auto file = std::ranges::find_if(files, [&](const fs::path& path) {
      return (library_ = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL)) != nullptr;
    });
    if (file == files.end()) {
      throw BackendUnavailable(fmt::format(
          "the cuda backend needs NVRTC at run time, and {} does not load; install the CUDA Toolkit "
          "{}, or name the file in ACFLOW_NVRTC",
          files.front().string(), toolkit_major));
    }
    check(ACFLOW_NVRTC(nvrtcVersion)(&major_, &minor_));
    // NVRTC asks for its built-ins by bare name, which the loader finds outside its path only if they are
    // loaded already. If they are nowhere, compiling says so.
    const std::string builtins = fmt::format("libnvrtc-builtins.so.{}.{}", major_, minor_);
    dlopen((file->parent_path() / builtins).c_str(), RTLD_LAZY | RTLD_LOCAL);
    int count = 0;
    check(ACFLOW_NVRTC(nvrtcGetNumSupportedArchs)(&count));
    architectures_.resize(count);
    check(ACFLOW_NVRTC(nvrtcGetSupportedArchs)(architectures_.data()));
  }

  template <class Function>
  Function* symbol(const char* name) const {
    void* address = dlsym(library_, name);
    if (address == nullptr) throw BackendUnavailable(fmt::format("the NVRTC library lacks {}", name));
    return reinterpret_cast<Function*>(address);
  }

  void check(nvrtcResult result, const std::string& log = {}) const {
    if (result == NVRTC_SUCCESS) return;
    throw BackendUnavailable(fmt::format("NVRTC could not compile the cuda kernel ({}){}{:.1500}",
                                         ACFLOW_NVRTC(nvrtcGetErrorString)(result), log.empty() ? "" : ":\n",
                                         log));
  }

#undef ACFLOW_NVRTC

  void* library_ = nullptr;
  int major_ = 0, minor_ = 0;
  /// In increasing order.
  std::vector<int> architectures_;
};

}  // namespace

GpuBuild compile_for_gpu(const std::string& source, int architecture) {
  return Nvrtc::loaded().compile(source, architecture);
}

std::string gpu_image(const std::string& source, int architecture) {
  const Nvrtc& nvrtc = Nvrtc::loaded();
  return cached_binary(
      fmt::format("{}\n{}\n{}", nvrtc.identity(), fmt::join(nvrtc.options(architecture), "\n"), source),
      [&] { return nvrtc.compile(source, architecture).image; });
}

}  // namespace acflow
