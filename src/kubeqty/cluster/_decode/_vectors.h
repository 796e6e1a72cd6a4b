/* The few lines for each CPU. Each has a function that turns 64 bytes of JSON into bit masks, and
 * the two baselines also search 16 bytes. All that follows from these is written once, in _skip.h. */

#pragma once

#include "Python.h"

#include <stdint.h>
#include <string.h>

#ifdef _MSC_VER
#define INLINE static __forceinline
#else
#define INLINE static inline __attribute__((always_inline))
#endif

/* Windows gets what MSVC can compile, from any compiler, so that `make test-windows` runs it. */
#ifdef _WIN32
#include <intrin.h>
INLINE int first_bit(uint64_t bits) { /* `bits` is never 0. */
    unsigned long at;
    _BitScanForward64(&at, bits);
    return (int)at;
}
/* Not __popcnt64, which a CPU may lack. This sums pairs of bits, then nibbles, then bytes. */
INLINE int count_bits(uint64_t bits) {
    bits -= bits >> 1 & 0x5555555555555555;
    bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
    return (int)(((bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101 >> 56);
}
#ifdef _M_X64
#define prefetch(at) _mm_prefetch((const char *)(at), _MM_HINT_T0)
#else
#define prefetch(at) ((void)(at))
#endif
#define UNROLL
#else
/* Without the empty asm, gcc takes a function that only prefetches to do nothing, and drops it. */
#define prefetch(at) ({ __builtin_prefetch(at); __asm__ volatile(""); })
#define UNROLL _Pragma("GCC unroll 4")
#define first_bit __builtin_ctzll
#define count_bits __builtin_popcountll
#endif

/* Bit 0x20 is all that tells { from [ and } from ], so one comparison finds both. */
typedef struct { uint64_t quotes, backslashes, opens, closes, curly; } Masks;

INLINE void portable_masks(const uint8_t *block, Masks *found) {
    for (int at = 0; at < 64; at++) {
        found->quotes |= (uint64_t)(block[at] == '"') << at;
        found->backslashes |= (uint64_t)(block[at] == '\\') << at;
        found->opens |= (uint64_t)((block[at] | 0x20) == '{') << at;
        found->closes |= (uint64_t)((block[at] | 0x20) == '}') << at;
        found->curly |= (uint64_t)(block[at] >> 5 & 1) << at;
    }
}

#if defined(__x86_64__) || defined(_M_X64)
#include <immintrin.h>
#define HAS_SSE2
#define SSE2_BITS(bytes) ((uint64_t)_mm_movemask_epi8(bytes) << at)
#define SSE2_EQUAL(bytes, c) SSE2_BITS(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(c)))
INLINE void sse2_masks(const uint8_t *block, Masks *found) {
    UNROLL for (int at = 0; at < 64; at += 16) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)(block + at));
        __m128i folded = _mm_or_si128(bytes, _mm_set1_epi8(0x20));
        found->quotes |= SSE2_EQUAL(bytes, '"');
        found->backslashes |= SSE2_EQUAL(bytes, '\\');
        found->opens |= SSE2_EQUAL(folded, '{');
        found->closes |= SSE2_EQUAL(folded, '}');
        found->curly |= SSE2_BITS(_mm_slli_epi16(bytes, 2));
    }
}

#define BITS_A_BYTE 1
INLINE uint64_t string_stops(const uint8_t *from) {
    __m128i bytes = _mm_loadu_si128((const __m128i *)from);
    __m128i moved = _mm_xor_si128(bytes, _mm_set1_epi8(2)); /* A quote, to just above controls. */
    __m128i low = _mm_cmpeq_epi8(_mm_min_epu8(moved, _mm_set1_epi8(0x20)), moved);
    return _mm_movemask_epi8(_mm_or_si128(low, _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\'))));
}
INLINE uint64_t non_spaces(const uint8_t *from) {
    __m128i bytes = _mm_loadu_si128((const __m128i *)from);
    return _mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(' '))) ^ 0xFFFF;
}
INLINE uint64_t differences(const uint8_t *one, const uint8_t *other, int vectors) {
    const __m128i *first = (const __m128i *)one, *second = (const __m128i *)other;
    __m128i equal = _mm_set1_epi8(-1);
    UNROLL for (int n = 0; n < vectors; n++)
        equal = _mm_and_si128(equal, _mm_cmpeq_epi8(_mm_loadu_si128(first++), _mm_loadu_si128(second++)));
    return _mm_movemask_epi8(equal) ^ 0xFFFF;
}
#endif

#if defined(HAS_SSE2) && !defined(_WIN32)
#define AVX2 __attribute__((target("avx2,bmi,popcnt")))
#define AVX2_BITS(bytes) ((uint64_t)(uint32_t)_mm256_movemask_epi8(bytes) << at)
#define AVX2_EQUAL(bytes, c) AVX2_BITS(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(c)))
AVX2 static inline void avx2_masks(const uint8_t *block, Masks *found) {
    UNROLL for (int at = 0; at < 64; at += 32) {
        __m256i bytes = _mm256_loadu_si256((const __m256i *)(block + at));
        __m256i folded = _mm256_or_si256(bytes, _mm256_set1_epi8(0x20));
        found->quotes |= AVX2_EQUAL(bytes, '"');
        found->backslashes |= AVX2_EQUAL(bytes, '\\');
        found->opens |= AVX2_EQUAL(folded, '{');
        found->closes |= AVX2_EQUAL(folded, '}');
        found->curly |= AVX2_BITS(_mm256_slli_epi16(bytes, 2));
    }
}

#define AVX512 __attribute__((target("avx512bw,bmi,popcnt")))
AVX512 static inline void avx512_masks(const uint8_t *block, Masks *found) {
    __m512i bytes = _mm512_loadu_si512(block), bit = _mm512_set1_epi8(0x20);
    found->quotes = _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8('"'));
    found->backslashes = _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8('\\'));
    found->opens = _mm512_cmpeq_epi8_mask(_mm512_or_si512(bytes, bit), _mm512_set1_epi8('{'));
    found->closes = _mm512_cmpeq_epi8_mask(_mm512_or_si512(bytes, bit), _mm512_set1_epi8('}'));
    found->curly = _mm512_test_epi8_mask(bytes, bit);
}
#endif

#if defined(__aarch64__) && defined(__AARCH64EL__)
#include <arm_neon.h>
#define HAS_NEON
/* NEON cannot gather a bit from each byte. So each byte keeps the bit of its place, to be summed. */
INLINE uint64_t neon_equal(const uint8_t *block, uint8_t fold, uint8_t c) {
    uint8x16_t places = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201)), part[4];
    UNROLL for (int n = 0; n < 4; n++) {
        uint8x16_t bytes = vorrq_u8(vld1q_u8(block + 16 * n), vdupq_n_u8(fold));
        part[n] = vandq_u8(vceqq_u8(bytes, vdupq_n_u8(c)), places);
    }
    uint8x16_t sums = vpaddq_u8(vpaddq_u8(part[0], part[1]), vpaddq_u8(part[2], part[3]));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
}
INLINE void neon_masks(const uint8_t *block, Masks *found) {
    found->quotes = neon_equal(block, 0, '"');
    found->backslashes = neon_equal(block, 0, '\\');
    found->opens = neon_equal(block, 0x20, '{');
    found->closes = neon_equal(block, 0x20, '}');
    found->curly = neon_equal(block, 0xDF, 0xFF);
}

#define BITS_A_BYTE 4
#define NIBBLES(v) vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16(vreinterpretq_u16_u8(v), 4)), 0)
INLINE uint64_t string_stops(const uint8_t *from) {
    uint8x16_t bytes = vld1q_u8(from), low = vcleq_u8(veorq_u8(bytes, vdupq_n_u8(2)), vdupq_n_u8(32));
    return NIBBLES(vorrq_u8(low, vceqq_u8(bytes, vdupq_n_u8('\\'))));
}
INLINE uint64_t non_spaces(const uint8_t *from) {
    return ~NIBBLES(vceqq_u8(vld1q_u8(from), vdupq_n_u8(' ')));
}
INLINE uint64_t differences(const uint8_t *one, const uint8_t *other, int vectors) {
    uint8x16_t equal = vdupq_n_u8(0xFF);
    UNROLL for (int at = 0; at < 16 * vectors; at += 16)
        equal = vandq_u8(equal, vceqq_u8(vld1q_u8(one + at), vld1q_u8(other + at)));
    return ~NIBBLES(equal);
}
#endif
