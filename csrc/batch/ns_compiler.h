/* What the kernels ask of GCC and Clang. MSVC gets plain C, and so only the kernel of one lane. */
#ifndef NS_COMPILER_H
#define NS_COMPILER_H

#ifdef NS_PLAIN_C
#define NS_ALWAYS_INLINE inline
#define NS_NEVER_INLINE inline
#define NS_ALIGNED
#define NS_UNROLLED
#else
#define NS_ALWAYS_INLINE inline __attribute__((always_inline))
#define NS_NEVER_INLINE __attribute__((noinline, unused))
#define NS_ALIGNED __attribute__((aligned(64)))
#define NS_UNROLLED _Pragma("GCC unroll 32")
#endif

#endif
