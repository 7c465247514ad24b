/*
 * parse.h
 *		Reading the commonest spellings of numbers and dates, without the
 *		server's input functions.
 *
 * Each function gives exactly what the input function would, or returns false
 * and leaves the value to it.  None raises an error.
 */
#ifndef ETL_PARSE_H
#define ETL_PARSE_H

#include "utils/date.h"
#include "utils/datetime.h"

#include "core/decimal.h"

#define DIGITS "0123456789"

#define ISO_DATE_LENGTH		 10 /* 2026-03-04 */
#define ISO_TIMESTAMP_LENGTH 19 /* 2026-03-04 10:30:00 */

/* Any number of this many digits fits 64 bits. */
#define MAX_PARSED_DIGITS 18

typedef struct ParsedNumber
{
	int64 magnitude; /* in units of the scale */
	int scale;
	bool negative;
} ParsedNumber;

/* Where the parts lie in a date that is written like DD/MM/YYYY, in any order. */
typedef struct DayLayout
{
	char separator; /* zero if there is no such layout */
	int year;
	int month;
	int day;
} DayLayout;

extern bool parse_uuid(const char *text, int length, unsigned char *bytes);
extern DayLayout day_layout(const char *date_format);
extern bool reorder_day(const DayLayout *layout, const char *text, int length, char *iso);
extern bool parse_timestamp(const char *text, int length, int32 typmod, bool zoned,
							Timestamp *result);

static inline bool
is_digit(char c)
{
	return (unsigned char) (c - '0') < 10;
}

/* [-]digits[mark digits].  The byte after the text must be readable. */
static inline bool
parse_number(const char *text, int length, char mark, ParsedNumber *number)
{
	const char *end = text + length;
	const char *point = NULL;
	uint64 magnitude = 0;

	number->negative = *text == '-';
	text += number->negative;
	if (unlikely(text >= end || end - text > MAX_PARSED_DIGITS))
		return false;
	for (const char *p = text; p < end; p++)
	{
		if (likely(is_digit(*p)))
			magnitude = magnitude * 10 + (*p - '0');
		else if (*p == mark && point == NULL && p > text && p + 1 < end)
			point = p;
		else
			return false;
	}
	number->magnitude = magnitude;
	number->scale = point ? end - point - 1 : 0;
	return true;
}

/* Two digits, or a negative number so large that no sum with it is a year. */
static inline int
parse_two_digits(const char *p)
{
	return is_digit(p[0]) && is_digit(p[1]) ? (p[0] - '0') * 10 + (p[1] - '0') : -10000;
}

/* The first ISO_DATE_LENGTH bytes, as YYYY-MM-DD. */
static inline bool
parse_day(const char *p, struct pg_tm *tm)
{
	tm->tm_year = parse_two_digits(p) * 100 + parse_two_digits(p + 2);
	tm->tm_mon = parse_two_digits(p + 5);
	tm->tm_mday = parse_two_digits(p + 8);
	return p[4] == '-' && p[7] == '-' && tm->tm_year >= 1 && tm->tm_mon >= 1 &&
		   tm->tm_mon <= MONTHS_PER_YEAR && tm->tm_mday >= 1 &&
		   (tm->tm_mday <= 28 || tm->tm_mday <= day_tab[isleap(tm->tm_year)][tm->tm_mon - 1]);
}

static inline bool
parse_date(const char *text, int length, DateADT *result)
{
	struct pg_tm tm;

	if (length != ISO_DATE_LENGTH || !parse_day(text, &tm))
		return false;
	*result = date2j(tm.tm_year, tm.tm_mon, tm.tm_mday) - POSTGRES_EPOCH_JDATE;
	return true;
}

#endif /* ETL_PARSE_H */
