// The referee's own kernels. cuda_kernels.py defines THREADS and PER_THREAD, and names the kinds of `measure`.

// Copies `words` words for each call. The source is where `offsets` says, so the player's table is read on the GPU, in
// the round. The amount is fixed by the referee, and an offset outside the arena is moved into it.
extern "C" __global__ void gather(const uint4* from, long long from_words, const long long* offsets,
                                  long long offsets_stride, uint4* to, long long to_stride, long long words) {
  long long first = offsets ? offsets[blockIdx.y * offsets_stride] / (long long)sizeof(uint4) : 0;
  from += min(max(first, 0LL), from_words - words);
  to += blockIdx.y * to_stride;
  long long at = (long long)blockIdx.x * THREADS * PER_THREAD + threadIdx.x;
  uint4 held[PER_THREAD];
#pragma unroll
  for (int i = 0; i < PER_THREAD; ++i) if (at + i * THREADS < words) held[i] = from[at + i * THREADS];
#pragma unroll
  for (int i = 0; i < PER_THREAD; ++i) if (at + i * THREADS < words) to[at + i * THREADS] = held[i];
}

// Watches the GPU's own clock for `span_ns`, and adds up its pauses of over `shortest_ns`. It is taken
// off the GPU only when its time slice ends and another context has work.
extern "C" __global__ void total_pause(long long span_ns, long long shortest_ns, double* pause_ns) {
  auto now_ns = [] {
    long long time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
  };
  long long began = now_ns(), last = began, total = 0;
  while (last - began < span_ns) {
    long long now = now_ns();
    if (now - last > shortest_ns) total += now - last;
    last = now;
  }
  *pause_ns = total;
}

using float32 = float;
using float64 = double;

struct float16 {
  unsigned short bits;
  __device__ operator float() const {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
  }
};

struct bfloat16 {
  unsigned short bits;
  __device__ operator float() const { return __uint_as_float((unsigned)bits << 16); }
};

// Each block writes the sum of want^2, the sum of error^2, and the largest error / (|want| + scale).
// A NaN or an infinity on either side shows in the second.
template <typename Real, typename Got, typename Want>
__device__ void measure(const Got* got, const Want* want, long long count, Real scale, double* found) {
  Real squares = 0, errors = 0, worst = 0;
  long long step = (long long)gridDim.x * THREADS * PER_THREAD;
  for (long long at = (long long)blockIdx.x * THREADS * PER_THREAD + threadIdx.x; at < count; at += step) {
    Real mine[PER_THREAD], theirs[PER_THREAD];
#pragma unroll
    for (int i = 0; i < PER_THREAD; ++i) {
      bool is_inside = at + i * THREADS < count;
      mine[i] = is_inside ? Real(got[at + i * THREADS]) : 0;
      theirs[i] = is_inside ? Real(want[at + i * THREADS]) : 0;
    }
#pragma unroll
    for (int i = 0; i < PER_THREAD; ++i) {
      Real error = fabs(mine[i] - theirs[i]), size = fabs(theirs[i]) + scale;
      squares += theirs[i] * theirs[i];
      errors += error * error;
      if (error > worst * size) worst = error / size;
    }
  }
  __shared__ double held[3][THREADS];
  int own = threadIdx.x;
  held[0][own] = squares, held[1][own] = errors, held[2][own] = worst;
  for (int half = THREADS / 2; half > 0; half /= 2) {
    __syncthreads();
    if (own < half) {
      held[0][own] += held[0][own + half];
      held[1][own] += held[1][own + half];
      held[2][own] = fmax(held[2][own], held[2][own + half]);
    }
  }
  __syncthreads();
  if (own < 3) found[blockIdx.x * 3 + own] = held[own][0];
}

#define MEASURE(Real, Got, Want)                                                                                   \
  extern "C" __global__ void measure_##Got##_##Want(const Got* got, const Want* want, long long count,             \
                                                    double scale, double* found) {                                 \
    measure<Real>(got, want, count, scale, found);                                                                 \
  }
