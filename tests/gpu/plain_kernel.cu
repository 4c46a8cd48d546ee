// A baseline: examples/hub-spoke.toml as one would write it by hand. A thread draws a start, takes adaptive
// Dormand-Prince steps in single precision to t = 60, and counts the side of the saddles that it ends on.
//
//   plain_kernel cuda|cpu STARTS      prints the starts a second, and to standard error the three fractions
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace {

/// theta, w, and the law but for the hub's share.
constexpr int size = 6;

__host__ __device__ void field(const float* x, float* rate) {
  const float theta = x[0], w = x[1], left = x[2], left_far = x[3], right = x[4], right_far = x[5];
  const float p = 1 / (1 + expf(-2 * theta));
  const float hub = 1 - left - left_far - right - right_far;
  const float left_gain = 4 * (left - left_far);
  const float right_gain = 4.4F * right_far - 4 * right;
  rate[0] = 2 * (1 - theta * theta) * p * (1 - p) * (left_gain + right_gain + 2 * (w - theta));
  rate[1] = left_gain + p * (right_gain - left_gain) - 2 * w;
  rate[3] = (2 - 1.9F * p) * left - (0.2F + 5.8F * p) * left_far;
  rate[5] = (0.1F + 1.9F * p) * right - (6 - 5.8F * p) * right_far;
  rate[2] = (4 - 3.8F * p) * hub - left - rate[3];
  rate[4] = (0.2F + 3.8F * p) * hub - right - rate[5];
}

__host__ __device__ float uniform(unsigned long long& state) {
  unsigned long long bits = state += 0x9E3779B97F4A7C15ULL;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL;
  return (static_cast<float>(bits >> 41) + 0.5F) * 0x1p-23F;
}

__host__ __device__ int label_of(unsigned long long start) {
  constexpr float tolerance = 1e-4F, until = 60;
  constexpr float a[6][6] = {{1.F / 5},
                             {3.F / 40, 9.F / 40},
                             {44.F / 45, -56.F / 15, 32.F / 9},
                             {19372.F / 6561, -25360.F / 2187, 64448.F / 6561, -212.F / 729},
                             {9017.F / 3168, -355.F / 33, 46732.F / 5247, 49.F / 176, -5103.F / 18656},
                             {35.F / 384, 0, 500.F / 1113, 125.F / 192, -2187.F / 6784, 11.F / 84}};
  constexpr float e[7] = {71.F / 57600,      0,          -71.F / 16695, 71.F / 1920,
                          -17253.F / 339200, 22.F / 525, -1.F / 40};

  unsigned long long state = start * 8 * 0x9E3779B97F4A7C15ULL;
  float x[size], y[size], k[7][size];
  x[0] = 2 * uniform(state) - 1;
  x[1] = 8.8F * (2 * uniform(state) - 1);
  float total = -logf(uniform(state));
  for (int i = 2; i < size; ++i) total += x[i] = -logf(uniform(state));
  for (int i = 2; i < size; ++i) x[i] /= total;

  field(x, k[0]);
  float time = 0, step = 0.05F;
  for (int tries = 0; time < until && tries < 100000; ++tries) {
    for (int stage = 0; stage < 6; ++stage) {
      for (int i = 0; i < size; ++i) {
        float slope = 0;
        for (int j = 0; j <= stage; ++j) slope += a[stage][j] * k[j][i];
        y[i] = x[i] + step * slope;
      }
      field(y, k[stage + 1]);
    }
    float error = 1e-10F;
    for (int i = 0; i < size; ++i) {
      float slope = 0;
      for (int j = 0; j < 7; ++j) slope += e[j] * k[j][i];
      const float relative = step * slope / (tolerance * (1 + fabsf(x[i])));
      error += relative * relative / size;
    }
    if (error <= 1) {
      time += step;
      for (int i = 0; i < size; ++i) x[i] = y[i], k[0][i] = k[6][i];
    }
    step = fminf(step * fminf(5, fmaxf(0.2F, 0.9F * powf(error, -0.1F))), fmaxf(until - time, 1e-3F));
  }
  return (x[0] > -0.87083F ? 1 : 0) + (x[0] > 0.74572F ? 1 : 0);
}

__global__ void count_labels(unsigned long long first, unsigned long long* counts) {
  const int label = label_of(first + blockIdx.x * blockDim.x + threadIdx.x);
  for (int i = 0; i < 3; ++i) {
    const int count = __syncthreads_count(label == i);
    if (threadIdx.x == 0) atomicAdd(counts + i, static_cast<unsigned long long>(count));
  }
}

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "plain_kernel: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

}  // namespace

int main(int count, char** words) {
  if (count != 3) return std::fputs("usage: plain_kernel cuda|cpu STARTS\n", stderr), 2;
  const bool on_gpu = std::string(words[1]) == "cuda";
  constexpr int threads = 128;
  const unsigned long long wanted = std::stoull(words[2]);
  const unsigned blocks = wanted < (1 << 24) ? wanted / threads + 1 : (1 << 24) / threads;
  unsigned long long counts[3]{};
  unsigned long long* device_counts = nullptr;
  if (on_gpu) {
    check(cudaMalloc(&device_counts, sizeof counts));
    count_labels<<<blocks, threads>>>(0, device_counts);
    check(cudaMemset(device_counts, 0, sizeof counts));
    check(cudaDeviceSynchronize());
  }

  const auto began = std::chrono::steady_clock::now();
  unsigned long long starts = 0;
  if (on_gpu) {
    for (; starts < wanted; starts += blocks * threads)
      count_labels<<<blocks, threads>>>(starts, device_counts);
    check(cudaGetLastError());
    check(cudaMemcpy(counts, device_counts, sizeof counts, cudaMemcpyDeviceToHost));
  } else {
    for (; starts < wanted; ++starts) ++counts[label_of(starts)];
  }
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - began;
  const auto total = static_cast<double>(starts);
  std::fprintf(stderr, "plain kernel: fractions %.4f %.4f %.4f\n", counts[0] / total, counts[1] / total,
               counts[2] / total);
  std::printf("%g\n", total / seconds.count());
}
