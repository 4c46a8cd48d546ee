#include "jit/kernel_cache.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>

#include "codegen/kernel_source.hpp"
#include "support/hash.hpp"

namespace acflow {
namespace {

namespace fs = std::filesystem;

/// Empty unless the folder is this user's and no other user can write to it: its contents are run as code.
std::optional<fs::path> cache_folder() {
  const auto from = [](const char* name, const char* below) {
    const char* value =
        std::getenv(name);  // NOLINT(concurrency-mt-unsafe): the library never sets a variable
    return value == nullptr || *value == 0 ? fs::path() : fs::path(value) / below;
  };
  fs::path folder = from("ACFLOW_CACHE", "kernels");
  if (folder.empty()) folder = from("XDG_CACHE_HOME", "acflow/kernels");
  if (folder.empty()) folder = from("HOME", ".cache/acflow/kernels");
  if (folder.empty()) return std::nullopt;
  std::error_code ignored;
  fs::create_directories(folder.parent_path(), ignored);
  mkdir(folder.c_str(), S_IRWXU);
  struct stat status {};
  const bool safe = stat(folder.c_str(), &status) == 0 && status.st_uid == geteuid() &&
                    (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
  return safe ? std::optional(folder) : std::nullopt;
}

/// An entry is this seal and then the binary. It covers the key, so an entry under another's name is damaged
/// too.
std::string seal_of(const std::string& key, std::string_view binary) { return digest(key + digest(binary)); }

std::optional<std::string> read_entry(const fs::path& folder, const std::string& key) {
  std::ostringstream bytes;
  bytes << std::ifstream(folder / key, std::ios::binary).rdbuf();
  const std::string entry = bytes.str();
  if (entry.size() <= key.size()) return std::nullopt;
  std::string binary = entry.substr(key.size());
  if (!entry.starts_with(seal_of(key, binary))) return std::nullopt;
  std::error_code ignored;
  fs::last_write_time(folder / key, fs::file_time_type::clock::now(), ignored);
  return binary;
}

void write_entry(const fs::path& folder, const std::string& key, const std::string& binary) {
  std::string draft = (folder / "draft-XXXXXX").string();
  const int file = mkstemp(draft.data());
  if (file < 0) return;
  const std::string entry = seal_of(key, binary) + binary;
  const bool whole = write(file, entry.data(), entry.size()) == static_cast<ssize_t>(entry.size());
  if (close(file) != 0 || !whole || rename(draft.c_str(), (folder / key).c_str()) != 0) unlink(draft.c_str());
}

/// Keeps the cache small, by dropping the entries that were used longest ago.
void trim(const fs::path& folder) {
  constexpr std::size_t most = 2000;
  std::error_code ignored;
  std::vector<std::pair<fs::file_time_type, fs::path>> entries;
  for (fs::directory_iterator entry(folder, ignored); entry != fs::directory_iterator();
       entry.increment(ignored)) {
    const std::string name = entry->path().filename();
    if (name.size() == 32 && name.find_first_not_of("0123456789abcdef") == std::string::npos) {
      entries.emplace_back(entry->last_write_time(ignored), entry->path());
    }
  }
  std::ranges::sort(entries);
  for (std::size_t i = 0; i + most < entries.size(); ++i) fs::remove(entries[i].second, ignored);
}

}  // namespace

std::string cached_binary(std::string_view recipe, const std::function<std::string()>& compile) {
  std::string material(recipe);
  for (const KernelHeader& header : kernel_headers()) material += header.text;
  const std::string key = digest(material);
  const auto folder = cache_folder();
  if (auto binary = folder ? read_entry(*folder, key) : std::nullopt) return *binary;
  std::string binary = compile();
  if (folder) {
    write_entry(*folder, key, binary);
    trim(*folder);
  }
  return binary;
}

}  // namespace acflow
