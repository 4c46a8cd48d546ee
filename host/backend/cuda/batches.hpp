// Jobs, cut and gathered into what a GPU holds at once.
#pragma once

#include <deque>

#include "backend/engine.hpp"

namespace acflow {

/// Parts of jobs that have the same sampler, want the same outputs and, if they want states, as many frames.
using Batch = std::vector<Job>;

std::uint64_t members_of(const Batch& batch);

/// The rows of counts that a setting's labels need.
std::size_t label_rows(const Setting& setting);

struct BatchLimits {
  int dimension = 0;
  int carried = 0;
  /// The size of a real on the device.
  std::size_t real_bytes = 0;
  std::size_t constants = 0;
  std::uint64_t members = 0;
  std::size_t device_bytes = 0;
};

/// The batches count into tallies and leftovers of their own, so any threads may run them in any order.
class Batches {
 public:
  Batches(std::span<const Job> jobs, const BatchLimits& limits);

  [[nodiscard]] std::size_t size() const { return batches_.size(); }
  [[nodiscard]] const Batch& operator[](std::size_t i) const { return batches_[i]; }
  /// Hands what the batches counted to the jobs.
  void deliver() const;

 private:
  struct Outcome {
    const Job* job;
    Tally tally;
    std::vector<std::uint64_t> leftovers;
  };

  std::vector<Batch> batches_;
  /// In the order of the jobs and their starts.
  std::deque<Outcome> outcomes_;
};

/// Two batches that make up one of several members, to be run in this order.
std::pair<Batch, Batch> halve(const Batch& batch, int dimension, int carried);

}  // namespace acflow
