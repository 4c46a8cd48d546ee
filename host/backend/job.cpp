#include <algorithm>
#include <numeric>

#include "backend/engine.hpp"
#include "kernels/abi.hpp"

namespace acflow {

static_assert(replicates == kernels::replicates && label_undecided == kernels::undecided &&
              label_diverged == kernels::diverged && label_failed == kernels::failed);

void Tally::add(std::int32_t label, std::uint64_t start, std::int64_t amount) {
  const std::size_t row = static_cast<std::size_t>(label - label_failed) * replicates;
  if (counts.size() <= row) counts.resize(row + replicates);
  counts[row + start % replicates] += amount;
}

void Tally::add(std::span<const std::int32_t> labels, std::uint64_t first) {
  for (const std::int32_t label : labels) add(label, first++);
}

void Tally::add(const Tally& other) {
  counts.resize(std::max(counts.size(), other.counts.size()));
  std::transform(other.counts.begin(), other.counts.end(), counts.begin(), counts.begin(), std::plus());
}

void Tally::drop_leftovers() {
  for (std::size_t place = 0; place < counts.size(); ++place) {
    if (is_leftover(static_cast<std::int32_t>(place / replicates) + label_failed)) counts[place] = 0;
  }
}

std::uint64_t Tally::count(std::int32_t label, int replicate) const {
  const std::size_t place = static_cast<std::size_t>(label - label_failed) * replicates + replicate;
  return place < counts.size() ? counts[place] : 0;
}

std::uint64_t Tally::count(std::int32_t label) const {
  std::uint64_t total = 0;
  for (int replicate = 0; replicate < replicates; ++replicate) total += count(label, replicate);
  return total;
}

Job Job::slice(std::uint64_t offset, std::uint64_t length, int dimension, int carried) const {
  const auto moved = [&](auto* values, std::uint64_t width) {
    return values != nullptr ? values + offset * width : nullptr;
  };
  Job part = *this;
  part.first += offset;
  part.count = length;
  part.starts = moved(starts, dimension + carried);
  part.labels = moved(labels, 1);
  part.steps = moved(steps, 1);
  part.times = moved(times, 1);
  part.states = moved(states, std::uint64_t{setting->frames} * dimension);
  return part;
}

}  // namespace acflow
