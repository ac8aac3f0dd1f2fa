// The few words that differ between CUDA and OpenCL. This stands before every `gpu` kernel's source.

#ifdef __CUDACC__

#define KERNEL extern "C" __global__ void
#define HELPER __device__ inline
#define GLOBAL                 // on a pointer to device memory
#define LOCAL                  // on a pointer to a group's memory
#define LOCAL_ARRAY __shared__ // declares a group's memory, of a size known when compiling
#define BARRIER __syncthreads()
#define LOCAL_ID ((int)threadIdx.x)
#define GROUP_ID ((i64)blockIdx.x)
#define GLOBAL_ID ((i64)blockIdx.x * blockDim.x + threadIdx.x)
#define GLOBAL_SIZE ((i64)gridDim.x * blockDim.x)
#define ATOMIC_ADD(pointer, value) atomicAdd(pointer, value)
#define UNROLLED _Pragma("unroll 8") // before a loop whose loads should be in flight together
#define STREAMED(element) __ldcs(&(element)) // reads what is used once, so that it leaves the caches first
#ifndef INFINITY
#define INFINITY __int_as_float(0x7f800000)
#endif
typedef long long i64;
typedef unsigned long long u64;

#else

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#define KERNEL __kernel void
#define HELPER static inline
#define GLOBAL __global
#define LOCAL __local
#define LOCAL_ARRAY __local
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define LOCAL_ID ((int)get_local_id(0))
#define GROUP_ID ((i64)get_group_id(0))
#define GLOBAL_ID ((i64)get_global_id(0))
#define GLOBAL_SIZE ((i64)get_global_size(0))
#define ATOMIC_ADD(pointer, value) atomic_add(pointer, value)
#define UNROLLED
#define STREAMED(element) (element)
typedef long i64;
typedef unsigned long u64;

#endif

typedef unsigned char u8;
typedef unsigned int u32;
