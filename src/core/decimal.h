/*
 * decimal.h
 *		Numerics as scaled integers, for the loops that cannot afford the
 *		server's arbitrary-precision arithmetic.
 *
 * The server does not export the layout of a numeric, but stores it on disk,
 * so it cannot change.  Only the short form is handled: a 16-bit header of
 * sign, display scale and weight, then digits in base 10000, the first of
 * which counts 10000^weight.  It has no leading or trailing zero digits.
 */
#ifndef ETL_DECIMAL_H
#define ETL_DECIMAL_H

#include "compat.h"

#define DECIMAL_FORM_MASK	0xC000
#define DECIMAL_SHORT_FORM	0x8000
#define DECIMAL_NEGATIVE	0x2000
#define DECIMAL_SCALE_SHIFT 7
#define DECIMAL_SCALE_MASK	0x3F
#define DECIMAL_WEIGHT_MASK 0x7F
#define DECIMAL_WEIGHT_SIGN 0x40
#define DECIMAL_BASE		10000
#define DECIMAL_BASE_DIGITS 4

/* The largest scale that the functions here take or give. */
#define DECIMAL_MAX_SCALE 18

/* Room for any result of decimal_write. */
#define DECIMAL_MAX_BYTES 20

extern const uint64 decimal_shifts[DECIMAL_BASE_DIGITS + DECIMAL_MAX_SCALE];

extern int decimal_write_any(char *buffer, int64 value, int scale);
extern Datum decimal_to_numeric(int128 value, int scale);
extern bool decimal_read_wide(Datum numeric, int128 *value, int *scale);

/* 10^exponent, up to DECIMAL_MAX_SCALE. */
static inline int64
decimal_power(int exponent)
{
	return (int64) decimal_shifts[exponent + DECIMAL_BASE_DIGITS - 1];
}

/* The digits and header of a numeric, if it is in line and in the short form. */
static inline const char *
decimal_digits(Datum numeric, uint16 *header, int *ndigits)
{
	const char *pointer = DatumGetPointer(numeric);
	const char *data;

	if (unlikely(VARATT_IS_EXTERNAL(pointer) || VARATT_IS_COMPRESSED(pointer)))
		return NULL;
	data = VARDATA_ANY(pointer);
	memcpy(header, data, sizeof(uint16));
	*ndigits = VARSIZE_ANY_EXHDR(pointer) / sizeof(uint16) - 1;
	return (*header & DECIMAL_FORM_MASK) == DECIMAL_SHORT_FORM ? data + sizeof(uint16) : NULL;
}

static inline int
decimal_digit(const char *digits, Size index)
{
	uint16 digit;

	memcpy(&digit, digits + index * sizeof(uint16), sizeof(uint16));
	return digit;
}

/* Up to four digits as an integer.  Amounts vary in length, so the usual ones take no branch. */
static inline uint64
decimal_join_digits(const char *digits, int count)
{
	static const uint32 weights[][2] = {
		{0}, {0, 0}, {DECIMAL_BASE, 0}, {DECIMAL_BASE * DECIMAL_BASE, DECIMAL_BASE}};
	uint64 joined = 0;

	if (likely(count >= 1 && count <= 3))
		return (uint64) decimal_digit(digits, 0) * weights[count][0] +
			   (uint64) decimal_digit(digits, (Size) count / 2) * weights[count][1] +
			   decimal_digit(digits, count - 1);
	for (int i = 0; i < count; i++)
		joined = joined * DECIMAL_BASE + decimal_digit(digits, i);
	return joined;
}

/* The power of ten that turns the digits, read as an integer, into units of the scale. */
static inline int
decimal_shift(uint16 header, int ndigits, int scale)
{
	int weight = ((header & DECIMAL_WEIGHT_MASK) ^ DECIMAL_WEIGHT_SIGN) - DECIMAL_WEIGHT_SIGN;

	return (weight + 1 - ndigits) * DECIMAL_BASE_DIGITS + scale;
}

/*
 * Read a numeric as *value / 10^*scale, where *scale is its display scale.
 * False if it is special or has too many digits.
 */
static pg_attribute_always_inline bool
decimal_read(Datum numeric, int64 *value, int *scale)
{
	uint16 header;
	int ndigits;
	const char *digits = decimal_digits(numeric, &header, &ndigits);
	uint64 magnitude;
	int shift;

	if (unlikely(digits == NULL || ndigits > 4))
		return false;
	*scale = (header >> DECIMAL_SCALE_SHIFT) & DECIMAL_SCALE_MASK;
	shift = decimal_shift(header, ndigits, *scale);
	if (unlikely(*scale > DECIMAL_MAX_SCALE ||
				 ndigits * DECIMAL_BASE_DIGITS + shift > DECIMAL_MAX_SCALE))
		return false;
	magnitude = decimal_join_digits(digits, ndigits);

	/* The last digit may reach up to three places past the scale; they are zeros. */
	magnitude = (magnitude >> Max(-shift, 0)) * decimal_shifts[shift + DECIMAL_BASE_DIGITS - 1];
	*value = (header & DECIMAL_NEGATIVE) ? -(int64) magnitude : (int64) magnitude;
	return true;
}

/*
 * Write value / 10^scale as a numeric into an int-aligned buffer of
 * DECIMAL_MAX_BYTES, and return its size.  An amount of money is done in line.
 */
static inline int
decimal_write(char *buffer, int64 value, int scale)
{
	uint16 *out = (uint16 *) VARDATA(buffer);
	uint32 cents = (uint32) value % 100;
	uint32 units = (uint32) value / 100 % DECIMAL_BASE;
	uint32 myriads = (uint32) value / 100 / DECIMAL_BASE;
	int weight = myriads != 0;
	int size;

	if (scale != 2 || value < 100 || value > PG_UINT32_MAX || (units == 0 && cents == 0))
		return decimal_write_any(buffer, value, scale);
	out[0] = DECIMAL_SHORT_FORM | scale << DECIMAL_SCALE_SHIFT | weight;
	out[1] = myriads;
	out[1 + weight] = units;
	out[2 + weight] = cents * 100;
	size = VARHDRSZ + (2 + weight + (cents != 0)) * (int) sizeof(uint16);
	SET_VARSIZE(buffer, size);
	return size;
}

#endif /* ETL_DECIMAL_H */
