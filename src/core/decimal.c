/*
 * decimal.c
 *		Numerics as scaled integers.  decimal.h describes the layout.
 */
#include "postgres.h"

#include "core/decimal.h"

/* 10^36 fits 128 bits with room to spare. */
#define MAX_WIDE_DIGITS 9

/* Digits enough for any 128-bit value, wherever its point lies. */
#define MAX_DIGITS 12

/*
 * Factors for 10^-3 to 10^18.  A multiple of 10^k is divided exactly by a shift
 * of k bits and then the inverse of 5^k modulo 2^64.
 */
const uint64 decimal_shifts[DECIMAL_BASE_DIGITS + DECIMAL_MAX_SCALE] = {
	UINT64CONST(0x1cac083126e978d5),
	UINT64CONST(0x8f5c28f5c28f5c29),
	UINT64CONST(0xcccccccccccccccd),
	1,
	10,
	100,
	1000,
	10000,
	100000,
	1000000,
	10000000,
	100000000,
	1000000000,
	10000000000,
	100000000000,
	1000000000000,
	10000000000000,
	100000000000000,
	1000000000000000,
	10000000000000000,
	100000000000000000,
	1000000000000000000,
};

/* Write the numeric whose digits, least significant first, are given. */
static inline int
write_digits(char *buffer, const uint16 *digits, int count, int scale, bool negative)
{
	int fraction_digits = (scale + DECIMAL_BASE_DIGITS - 1) / DECIMAL_BASE_DIGITS;
	uint16 *out = (uint16 *) VARDATA(buffer);
	uint16 header = DECIMAL_SHORT_FORM | scale << DECIMAL_SCALE_SHIFT;
	int lowest = 0;

	while (lowest < count && digits[lowest] == 0)
		lowest++;
	if (lowest < count)
		header |= (negative ? DECIMAL_NEGATIVE : 0) |
				  ((count - 1 - fraction_digits) & DECIMAL_WEIGHT_MASK);
	*out++ = header;
	for (int i = count - 1; i >= lowest; i--)
		*out++ = digits[i];
	SET_VARSIZE(buffer, (char *) out - buffer);
	return (char *) out - buffer;
}

int
decimal_write_any(char *buffer, int64 value, int scale)
{
	uint64 magnitude = value < 0 ? -(uint64) value : (uint64) value;
	uint16 digits[MAX_DIGITS];
	int count = 0;

	/* Constant divisors, which the compiler turns into multiplications. */
	switch (scale % DECIMAL_BASE_DIGITS)
	{
		case 1:
			digits[count++] = magnitude % 10 * 1000;
			magnitude /= 10;
			break;
		case 2:
			digits[count++] = magnitude % 100 * 100;
			magnitude /= 100;
			break;
		case 3:
			digits[count++] = magnitude % 1000 * 10;
			magnitude /= 1000;
			break;
		default:
			break;
	}
	for (; magnitude != 0; magnitude /= DECIMAL_BASE)
		digits[count++] = magnitude % DECIMAL_BASE;
	return write_digits(buffer, digits, count, scale, value < 0);
}

/* value / 10^scale as a new numeric.  The scale is at most DECIMAL_SCALE_MASK. */
Datum
decimal_to_numeric(int128 value, int scale)
{
	char *buffer = palloc(VARHDRSZ + (1 + MAX_DIGITS) * sizeof(uint16));
	int partial = scale % DECIMAL_BASE_DIGITS;
	uint128 magnitude = value < 0 ? -(uint128) value : (uint128) value;
	uint16 digits[MAX_DIGITS];
	int count = 0;

	if (value == (int64) value)
	{
		decimal_write(buffer, (int64) value, scale);
		return PointerGetDatum(buffer);
	}
	if (partial != 0)
	{
		digits[count++] =
			magnitude % decimal_power(partial) * decimal_power(DECIMAL_BASE_DIGITS - partial);
		magnitude /= decimal_power(partial);
	}
	for (; magnitude != 0; magnitude /= DECIMAL_BASE)
		digits[count++] = magnitude % DECIMAL_BASE;
	write_digits(buffer, digits, count, scale, value < 0);
	return PointerGetDatum(buffer);
}

/* As decimal_read, for up to 36 decimal digits, such as a division leaves. */
bool
decimal_read_wide(Datum numeric, int128 *value, int *scale)
{
	uint16 header;
	int ndigits;
	const char *digits = decimal_digits(numeric, &header, &ndigits);
	int128 magnitude = 0;
	int shift;

	if (digits == NULL || ndigits > MAX_WIDE_DIGITS)
		return false;
	*scale = (header >> DECIMAL_SCALE_SHIFT) & DECIMAL_SCALE_MASK;
	shift = decimal_shift(header, ndigits, *scale);
	if (shift > DECIMAL_MAX_SCALE ||
		ndigits * DECIMAL_BASE_DIGITS + shift > MAX_WIDE_DIGITS * DECIMAL_BASE_DIGITS)
		return false;
	for (int i = 0; i < ndigits; i++)
	{
		int digit = decimal_digit(digits, i);

		if (i == ndigits - 1 && shift < 0)
			magnitude = magnitude * decimal_power(DECIMAL_BASE_DIGITS + shift) +
						digit / decimal_power(-shift);
		else
			magnitude = magnitude * DECIMAL_BASE + digit;
	}
	if (shift > 0)
		magnitude *= decimal_power(shift);
	*value = (header & DECIMAL_NEGATIVE) ? -magnitude : magnitude;
	return true;
}
