#include "backend/cuda/pipeline.hpp"

#include <algorithm>
#include <cstring>

#include "acflow/error.hpp"
#include "backend/cuda/thrust_calls.hpp"
#include "backend/packing.hpp"
#include "backend/sampler.hpp"

namespace acflow {
namespace {

using kernels::u32;

constexpr std::size_t round_up(std::size_t size, std::size_t unit) { return (size + unit - 1) / unit * unit; }

template <class T>
void start_kernel(cudaKernel_t kernel, int blocks, int threads, kernels::Launch<T> launch,
                  cudaStream_t stream) {
  void* argument = &launch;
  check_cuda(
      cudaLaunchKernel(static_cast<const void*>(kernel), dim3(blocks), dim3(threads), &argument, 0, stream),
      "launch a kernel");
}

}  // namespace

template <class T>
class Pipeline::BatchRun {
 public:
  BatchRun(Pipeline& pipeline, const BatchContext& context, const Batch& batch)
      : pipeline_(pipeline),
        context_(context),
        batch_(batch),
        kind_(batch.front()),
        stream_(pipeline.stream_.get()),
        dimension_(context.system.dimension),
        width_(dimension_ + context.carried),
        state_values_(kind_.states != nullptr ? std::size_t{kind_.setting->frames} * dimension_ : 0) {
    for (const Job& part : batch) {
      const int begin = members_;
      members_ += static_cast<int>(part.count);
      segments_.push_back(
          {part.first, begin, members_, static_cast<u32>(settings_.size()), static_cast<u32>(count_words_)});
      const std::vector<T> setting = pack_setting<T>(context.source, context.stage, *part.setting);
      settings_.insert(settings_.end(), setting.begin(), setting.end());
      settings_.resize(round_up(settings_.size(), kernels::setting_alignment / sizeof(T)));
      count_words_ += label_rows(*part.setting) * replicates;
    }
    if (kind_.sampler != nullptr)
      entries_.assign(kind_.sampler->entries.begin(), kind_.sampler->entries.end());
  }

  /// False, with nothing done, if the batch does not fit in the device's memory.
  bool run() {
    if (!pipeline_.hold(lay_out(nullptr))) return false;
    lay_out(static_cast<char*>(pipeline_.memory_.get()));
    send();
    advance();
    count();
    fetch_outputs();
    return true;
  }

 private:
  [[nodiscard]] std::size_t global_workspace() const {
    const std::size_t values = context_.source.workspace;
    return values * sizeof(T) > kernels::most_local_workspace_bytes ? values : 0;
  }

  /// Enough blocks for the members, if the GPU holds that many at once, and as many for each stripe.
  [[nodiscard]] int blocks_for(int members) const {
    const std::size_t threads = context_.shape.block_threads;
    std::size_t most = std::min(context_.kernel.resident_blocks, context_.shape.most_blocks);
    if (global_workspace() != 0)
      most =
          std::clamp<std::size_t>(context_.budget / 2 / (threads * global_workspace() * sizeof(T)), 1, most);
    const std::size_t wanted = std::min(round_up(members, threads) / threads, most);
    const std::size_t stripes = std::min<std::size_t>(wanted, kernels::most_stripes);
    return static_cast<int>(std::min(round_up(wanted, stripes), most / stripes * stripes));
  }

  /// Places the arrays one after another from `base`, and returns their size. With null it only measures.
  std::size_t lay_out(char* base) {
    std::size_t used = 0;
    const auto place = [&]<class Value>(Value*& array, std::size_t count) {
      array = base != nullptr && count != 0 ? reinterpret_cast<Value*>(base + used) : nullptr;
      used += round_up(count * sizeof(Value), 256);
    };
    const std::size_t stride = round_up(members_, kernels::warp_threads);
    auto& members = launch_.members;
    members.stride = stride;
    // What the host sends comes first, so that it is one copy.
    place(launch_.segments, segments_.size());
    place(launch_.settings, settings_.size());
    place(launch_.program, context_.source.program.size());
    place(launch_.sampler.entries, entries_.size());
    place(launch_.sampler.words, kind_.sampler != nullptr ? kind_.sampler->words.size() : 0);
    place(counts_, count_words_);
    sent_bytes_ = used;
    place(members.starts, stride * width_);
    if (kind_.sampler == nullptr) sent_bytes_ = used;
    place(members.labels, members_);
    place(members.steps, kind_.steps != nullptr ? members_ : 0);
    place(members.times, kind_.times != nullptr ? members_ : 0);
    place(members.states, members_ * state_values_);
    place(members.saved, stride * (kernels::saved_values + dimension_));
    place(launch_.workspace, global_workspace() * blocks_for(members_) * context_.shape.block_threads);
    place(launch_.counters, kernels::interrupted_word + 1);
    place(selected_, members_);
    place(scratch_, compaction_scratch_bytes(members_));
    launch_.segment_count = static_cast<int>(segments_.size());
    launch_.cycles = context_.shape.cycles;
    return used;
  }

  char* stage(std::size_t bytes) {
    if (pipeline_.staging_.size() < bytes) pipeline_.staging_.resize(bytes);
    return pipeline_.staging_.data();
  }

  void fill(void* array, int byte, std::size_t bytes) const {
    check_cuda(cudaMemsetAsync(array, byte, bytes, stream_), "clear memory");
  }

  void wait() const { check_cuda(cudaStreamSynchronize(stream_), "run the kernel"); }

  /// The values stay until the next call.
  template <class Value>
  const Value* fetch(const Value* array, std::size_t count) {
    // A copy to pageable memory would wait too, but might keep other threads' calls waiting with it.
    wait();
    char* values = stage(count * sizeof(Value));
    check_cuda(cudaMemcpyAsync(values, array, count * sizeof(Value), cudaMemcpyDeviceToHost, stream_),
               "copy from the GPU");
    wait();
    return reinterpret_cast<const Value*>(values);
  }

  void send() {
    char* staged = stage(sent_bytes_);
    auto* base = static_cast<char*>(pipeline_.memory_.get());
    const auto twin = [&](const void* array) { return staged + (static_cast<const char*>(array) - base); };
    const auto put = [&](const void* array, const auto& values) {
      if (!values.empty()) std::memcpy(twin(array), values.data(), values.size() * sizeof(values[0]));
    };
    put(launch_.segments, segments_);
    put(launch_.settings, settings_);
    put(launch_.program, context_.source.program);
    std::memset(twin(counts_), 0, count_words_ * sizeof(u32));
    const auto& members = launch_.members;
    if (kind_.sampler != nullptr) {
      put(launch_.sampler.entries, entries_);
      put(launch_.sampler.words, kind_.sampler->words);
      launch_.sampler.dimension = dimension_;
      launch_.sampler.sobol = kind_.sampler->sobol;
    } else {
      for (std::size_t i = 0; i < batch_.size(); ++i) {
        pack_starts(batch_[i].starts, batch_[i].count, width_, context_.system.actors,
                    reinterpret_cast<T*>(twin(members.starts)) + segments_[i].begin, members.stride);
      }
    }
    check_cuda(cudaMemcpyAsync(base, staged, sent_bytes_, cudaMemcpyHostToDevice, stream_),
               "copy to the GPU");
    fill(members.labels, kernels::waiting_byte, members_ * sizeof(int));
    // A real with all its bits set is NaN.
    if (state_values_ > static_cast<std::size_t>(dimension_))
      fill(members.states, 0xFF, members_ * state_values_ * sizeof(T));
    launch_.count = members_;
    if (kind_.sampler != nullptr) {
      constexpr int threads = kernels::most_block_threads;
      start_kernel(context_.kernel.sample, (members_ + threads - 1) / threads, threads, launch_, stream_);
    }
  }

  int compact(bool pending) {
    int count = 0;
    check_cuda(
        compact_on_device({stream_, launch_.members.labels, members_}, pending, selected_, scratch_, count),
        "compact the members");
    return count;
  }

  /// After a launch that ran out of time, the members that have not ended close ranks for the next.
  void advance() {
    for (; launch_.count > 0; launch_.count = compact(true), launch_.order = selected_) {
      if (context_.stop.stop_requested()) {
        wait();
        throw Cancelled();
      }
      const int blocks = blocks_for(launch_.count);
      launch_.stripes = std::min(blocks, kernels::most_stripes);
      fill(launch_.counters, 0, (kernels::interrupted_word + 1) * sizeof(u32));
      check_cuda(cudaEventRecord(pipeline_.began_.get(), stream_), "record an event");
      start_kernel(context_.kernel.advance, blocks, context_.shape.block_threads, launch_, stream_);
      check_cuda(cudaEventRecord(pipeline_.ended_.get(), stream_), "record an event");
      const bool interrupted = *fetch(launch_.counters + kernels::interrupted_word, 1) != 0;
      float milliseconds = 0;
      check_cuda(cudaEventElapsedTime(&milliseconds, pipeline_.began_.get(), pipeline_.ended_.get()),
                 "time the kernel");
      pipeline_.kernel_seconds_ += milliseconds / 1e3;
      if (!interrupted) return;
    }
  }

  void count() {
    if (std::ranges::none_of(batch_, [](const Job& part) { return part.tally || part.leftovers; })) return;
    check_cuda(count_on_device({stream_, launch_.members.labels, members_}, launch_.segments,
                               launch_.segment_count, counts_),
               "count the labels");
    const u32* counts = fetch(counts_, count_words_);
    bool leftovers = false;
    for (const Job& part : batch_) {
      const std::size_t words = label_rows(*part.setting) * replicates;
      for (std::size_t word = 0; word < words; ++word, ++counts) {
        if (*counts == 0) continue;
        const std::int32_t label = static_cast<std::int32_t>(word / replicates) + label_failed;
        if (part.tally != nullptr) part.tally->add(label, word % replicates, *counts);
        leftovers = leftovers || (part.leftovers != nullptr && is_leftover(label));
      }
    }
    if (!leftovers) return;
    const int selected = compact(false);
    std::size_t i = 0;
    for (const int member : std::span(fetch(selected_, selected), selected)) {
      while (member >= segments_[i].end) ++i;
      if (batch_[i].leftovers != nullptr)
        batch_[i].leftovers->push_back(batch_[i].first + (member - segments_[i].begin));
    }
  }

  /// Brings back `each` values for each member, and calls unpack(part, its values).
  template <class Value, class Unpack>
  void scatter(const Value* array, std::size_t each, Unpack unpack) {
    const Value* values = fetch(array, members_ * each);
    for (std::size_t i = 0; i < batch_.size(); ++i) unpack(batch_[i], values + segments_[i].begin * each);
  }

  void fetch_outputs() {
    const auto& members = launch_.members;
    if (kind_.labels != nullptr) {
      scatter(members.labels, 1,
              [](const Job& part, const int* labels) { std::copy_n(labels, part.count, part.labels); });
    }
    if (kind_.steps != nullptr) {
      scatter(members.steps, 1,
              [](const Job& part, const u32* steps) { std::copy_n(steps, part.count, part.steps); });
    }
    if (kind_.times != nullptr) {
      scatter(members.times, 1, [](const Job& part, const T* times) {
        unpack_times(times, part.count, *part.setting, part.times);
      });
    }
    if (kind_.states != nullptr) {
      scatter(members.states, state_values_, [&](const Job& part, const T* states) {
        unpack_states(states, part.count * part.setting->frames, dimension_, context_.system.actors,
                      part.states);
      });
    }
  }

  Pipeline& pipeline_;
  const BatchContext& context_;
  const Batch& batch_;
  /// Stands for all parts in what they share.
  const Job& kind_;
  cudaStream_t stream_;
  int dimension_, width_;
  std::size_t state_values_;

  int members_ = 0;
  std::vector<kernels::Segment> segments_;
  std::vector<T> settings_, entries_;
  std::size_t count_words_ = 0, sent_bytes_ = 0;

  kernels::Launch<T> launch_{};
  u32* counts_ = nullptr;
  int* selected_ = nullptr;
  char* scratch_ = nullptr;
};

bool Pipeline::hold(std::size_t bytes) {
  if (bytes <= capacity_) return true;
  memory_.reset();
  capacity_ = 0;
  // Freeing waits for the whole GPU, so leave room for a batch that is a little larger.
  for (const std::size_t size : {bytes + bytes / 8, bytes}) {
    memory_ = try_allocate(size);
    if (!memory_) continue;
    capacity_ = size;
    return true;
  }
  return false;
}

void Pipeline::try_thrust() {
  constexpr std::size_t line = 256;
  if (!hold(2 * line + compaction_scratch_bytes(1))) check_cuda(cudaErrorMemoryAllocation, "allocate memory");
  auto* base = static_cast<char*>(memory_.get());
  check_cuda(cudaMemsetAsync(base, 0, line, stream_.get()), "clear memory");
  int count = 0;
  check_cuda(compact_on_device({stream_.get(), reinterpret_cast<int*>(base), 1}, true,
                               reinterpret_cast<int*>(base + line), base + 2 * line, count),
             "run Thrust");
}

void Pipeline::try_kernel(const LoadedKernel& kernel) {
  // Launch<T> holds T only behind pointers, so one type's layout is the other's.
  start_kernel(kernel.advance, 1, kernels::warp_threads, kernels::Launch<float>{}, stream_.get());
  check_cuda(cudaStreamSynchronize(stream_.get()), "start the kernel");
}

void Pipeline::run(const BatchContext& context, const Batch& batch) {
  if (context.stage.precision == Precision::float32 ? BatchRun<float>(*this, context, batch).run()
                                                    : BatchRun<double>(*this, context, batch).run()) {
    return;
  }
  if (members_of(batch) == 1) check_cuda(cudaErrorMemoryAllocation, "find room for even one trajectory");
  const auto [first, second] = halve(batch, context.system.dimension, context.carried);
  run(context, first);
  run(context, second);
}

}  // namespace acflow
