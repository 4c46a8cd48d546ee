// Kernel source, compiled for this processor by the system's C++ compiler and loaded into the process.
#pragma once

#include <memory>
#include <string>

namespace acflow {

class NativeModule {
 public:
  /// Throws BackendUnavailable if there is no working compiler. ACFLOW_CXX names one, and ACFLOW_CXXFLAGS
  /// adds options.
  explicit NativeModule(const std::string& source);
  NativeModule(const NativeModule&) = delete;
  NativeModule& operator=(const NativeModule&) = delete;
  ~NativeModule();

  template <class Function>
  Function* function(const char* name) const {
    return reinterpret_cast<Function*>(symbol(name));
  }

 private:
  [[nodiscard]] void* symbol(const char* name) const;

  int file_ = -1;
  void* library_ = nullptr;
};

/// The processor's model name.
std::string processor_name();

}  // namespace acflow
