// Bad input, and a folder to keep it in.
#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "acflow/error.hpp"

namespace acflow::testing {

/// The message of the InputError that a call throws.
template <class Call>
std::string refusal(const Call& call) {
  try {
    (void)call();
  } catch (const InputError& error) {
    return error.what();
  }
  return "(accepted)";
}

template <class... Parts>
auto Mentions(const Parts&... parts) {  // NOLINT(readability-identifier-naming): named like gMock's matchers
  return ::testing::AllOf(::testing::HasSubstr(parts)...);
}

inline std::string contents(const std::filesystem::path& file) {
  std::ostringstream text;
  text << std::ifstream(file, std::ios::binary).rdbuf();
  return text.str();
}

/// A fresh folder, which is removed with all that it holds.
class Folder {
 public:
  Folder() {
    std::string pattern = std::filesystem::temp_directory_path() / "acflow-test-XXXXXX";
    if (::mkdtemp(pattern.data()) == nullptr) throw RunError("cannot make a temporary folder");
    path_ = pattern;
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }
  std::filesystem::path put(const std::string& name, std::string_view bytes) {
    std::ofstream(path_ / name, std::ios::binary) << bytes;
    return path_ / name;
  }
  [[nodiscard]] std::ptrdiff_t size() const {
    return std::distance(std::filesystem::directory_iterator(path_), {});
  }

 private:
  std::filesystem::path path_;
};

}  // namespace acflow::testing
