// Compiled kernels on disk, private to the user. Entries verify themselves and are published by an atomic
// rename, so processes share the cache without locks. A damaged entry is a miss, and so is a cache that is
// unusable.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace acflow {

/// The binary for `recipe`, from the cache or else from compile(). The recipe must hold all that decides the
/// binary beside the kernel headers: the source, the options, the compiler's version and the target.
std::string cached_binary(std::string_view recipe, const std::function<std::string()>& compile);

}  // namespace acflow
