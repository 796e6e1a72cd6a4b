/* Passing over JSON: an object or an array, a string, and white space,
 * from the bit masks of _vectors.h. */

#include <stddef.h>

#include "_vectors.h"

#define EVEN_BITS 0x5555555555555555ULL
#define DEEPEST 200 /* Python's decoder judges anything deeper, by its own limit. */

/* The bytes that follow an odd number of backslashes. `carry` is that bit for the next block. */
INLINE uint64_t escaped_bytes(uint64_t backslashes, uint64_t *carry) {
    uint64_t first = *carry, runs = backslashes & ~first, starts = runs & ~(runs << 1);
    /* Adding its first bit to a run clears it, and sets the bit after it. */
    uint64_t after_even = runs + (starts & EVEN_BITS), after_odd = runs + (starts & ~EVEN_BITS);
    *carry = after_odd < runs;
    return first | (((after_even & ~EVEN_BITS) | (after_odd & EVEN_BITS)) & ~runs);
}

/* Each bit becomes the XOR of itself and all before it: set from a quote up to the next one. */
INLINE uint64_t prefix_xor(uint64_t bits) {
    bits ^= bits << 1, bits ^= bits << 2, bits ^= bits << 4;
    bits ^= bits << 8, bits ^= bits << 16, bits ^= bits << 32;
    return bits;
}

static const uint8_t *pad(uint8_t *block, const uint8_t *at, const uint8_t *end) {
    return memcpy(memset(block, ' ', 64), at, (size_t)(end - at));
}

/* `at` is an opening bracket. Returns the byte after its partner; `end` + 1 if the text ends
 * first; or NULL if a backslash stands outside a string, or the kinds of bracket do not balance. */
INLINE const uint8_t *skip_with(
    void (*masks)(const uint8_t *, Masks *), const uint8_t *at, const uint8_t *end
) {
    uint64_t in_string = 0, carry = 0;
    int depth = 0, curly_depth = 0;
    uint8_t padded[64];
    for (; at < end; at += 64) {
        Masks found = {0, 0, 0, 0, 0};
        prefetch(at + 4096);
        masks(end - at < 64 ? pad(padded, at, end) : at, &found);
        if (found.backslashes | carry) found.quotes &= ~escaped_bytes(found.backslashes, &carry);
        uint64_t inside = prefix_xor(found.quotes) ^ in_string, stray = found.backslashes & ~inside;
        uint64_t opens = found.opens & ~inside, closes = found.closes & ~inside;
        uint64_t empty = depth ? opens & closes >> 1 : 0; /* Most brackets are {}, and end nothing. */
        uint64_t deeper = opens ^ empty, higher = closes ^ empty << 1;
        int closed = 0;
        for (uint64_t rest = count_bits(higher) >= depth ? higher : 0; rest; rest &= rest - 1) {
            uint64_t up_to = rest ^ (rest - 1), curly = found.curly & up_to;
            if (depth + count_bits(deeper & up_to) != ++closed) continue;
            curly_depth += count_bits(opens & curly) - count_bits(closes & curly);
            return curly_depth || stray & up_to ? NULL : at + first_bit(rest) + 1;
        }
        curly_depth += count_bits(opens & found.curly) - count_bits(closes & found.curly);
        depth += count_bits(deeper) - count_bits(higher);
        if (stray || depth > DEEPEST) return NULL;
        in_string = 0 - (inside >> 63);
    }
    return end + 1;
}

typedef const uint8_t *(*Skip)(const uint8_t *at, const uint8_t *end);

#define DEFINE_SKIP(form) \
    static const uint8_t *skip_##form(const uint8_t *at, const uint8_t *end) { \
        return skip_with(form##_masks, at, end); \
    }

DEFINE_SKIP(portable)
#ifdef HAS_SSE2
DEFINE_SKIP(sse2)
#endif
#ifdef AVX2
AVX2 DEFINE_SKIP(avx2)
AVX512 DEFINE_SKIP(avx512)
#endif
#ifdef HAS_NEON
DEFINE_SKIP(neon)
#endif

/* NULL if this build or this CPU lacks the form. */
static Skip skip_named(const char *form) {
#ifdef AVX2
    if (!strcmp(form, "avx2") && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi"))
        return skip_avx2;
    /* CPUs from before VBMI2 slow their clock for AVX-512, and so are faster with AVX2. */
    if (!strcmp(form, "avx512") && __builtin_cpu_supports("avx512vbmi2")) return skip_avx512;
#endif
#ifdef HAS_SSE2
    if (!strcmp(form, "sse2")) return skip_sse2;
#endif
#ifdef HAS_NEON
    if (!strcmp(form, "neon")) return skip_neon;
#endif
    return strcmp(form, "portable") ? NULL : skip_portable;
}

/* The first quote, backslash or control character. The text ends with a NUL, at `end`. */
INLINE const uint8_t *plain_run(const uint8_t *at, const uint8_t *end) {
#ifdef BITS_A_BYTE
    for (uint64_t found; end - at >= 16; at += 16)
        if ((found = string_stops(at))) return at + first_bit(found) / BITS_A_BYTE;
#endif
    while (*at != '"' && *at != '\\' && *at >= ' ') at++;
    return at;
}

INLINE const uint8_t *space_run(const uint8_t *at, const uint8_t *end) {
#ifdef BITS_A_BYTE
    for (uint64_t found; end - at >= 16; at += 16)
        if ((found = non_spaces(at))) return at + first_bit(found) / BITS_A_BYTE;
#endif
    while (*at == ' ') at++;
    return at;
}

INLINE ptrdiff_t common_prefix(const uint8_t *one, const uint8_t *other, ptrdiff_t size) {
    ptrdiff_t at = 0;
#ifdef BITS_A_BYTE
    for (; size - at >= 64 && !differences(one + at, other + at, 4); at += 64)
        prefetch(other + at + 4096);
    for (uint64_t found; size >= 16 && at < size; at += 16) {
        if (at > size - 16) at = size - 16;
        if ((found = differences(one + at, other + at, 1))) return at + first_bit(found) / BITS_A_BYTE;
    }
#endif
    while (at < size && one[at] == other[at]) at++;
    return at;
}

/* Eight bytes in the machine's order, from any address. */
INLINE uint64_t word_at(const uint8_t *at) {
    uint64_t word;
    memcpy(&word, at, 8);
    return word;
}
