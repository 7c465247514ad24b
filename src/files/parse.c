/*
 * parse.c
 *		Reading timestamps, reordered dates and UUIDs without the server's input functions.
 */
#include "postgres.h"

#include "utils/formatting.h"
#include "utils/timestamp.h"
#include "utils/uuid.h"

#include "files/parse.h"

#define UUID_TEXT_LENGTH 36

/* The time, if the pattern has one, must be as in ISO 8601. */
DayLayout
day_layout(const char *date_format)
{
	static const char *const orders[] = {"DD%cMM%cYYYY", "MM%cDD%cYYYY", "YYYY%cMM%cDD"};
	const char *upper = date_format ? asc_toupper(date_format, strlen(date_format)) : "";
	char separator = upper[strspn(upper, "DMY")];

	if (separator == '\0' || strchr("/.-", separator) == NULL)
		return (DayLayout){0};
	for (int i = 0; i < lengthof(orders); i++)
	{
		char *day = psprintf(orders[i], separator, separator);

		if (strcmp(upper, day) == 0 || strcmp(upper, psprintf("%s HH24:MI:SS", day)) == 0)
			return (DayLayout){separator, strchr(day, 'Y') - day, strchr(day, 'M') - day,
							   strchr(day, 'D') - day};
	}
	return (DayLayout){0};
}

/* Copy a date, or a date and its time, to "iso" with the year first.  Digits are not checked. */
bool
reorder_day(const DayLayout *layout, const char *text, int length, char *iso)
{
	/* The month or the day is in the middle, between the separators. */
	int middle = layout->year == 0 ? 5 : 3;

	if ((length != ISO_DATE_LENGTH &&
		 (length != ISO_TIMESTAMP_LENGTH || text[ISO_DATE_LENGTH] != ' ')) ||
		text[middle - 1] != layout->separator || text[middle + 2] != layout->separator)
		return false;
	memcpy(iso, text, length);
	memcpy(iso, text + layout->year, 4);
	memcpy(iso + 5, text + layout->month, 2);
	memcpy(iso + 8, text + layout->day, 2);
	iso[4] = iso[7] = '-';
	return true;
}

/* HH:MM:SS, without the leap second and the 24:00 that the server also takes. */
static bool
parse_clock(const char *p, struct pg_tm *tm)
{
	tm->tm_hour = parse_two_digits(p);
	tm->tm_min = parse_two_digits(p + 3);
	tm->tm_sec = parse_two_digits(p + 6);
	return p[2] == ':' && p[5] == ':' && tm->tm_hour >= 0 && tm->tm_hour < HOURS_PER_DAY &&
		   tm->tm_min >= 0 && tm->tm_min < MINS_PER_HOUR && tm->tm_sec >= 0 &&
		   tm->tm_sec < SECS_PER_MINUTE;
}

/* Z, +HH or +HH:MM, as seconds west of Greenwich. */
static bool
parse_zone(const char *p, int length, int *zone)
{
	int hours;
	int minutes;

	*zone = 0;
	if (length == 1)
		return *p == 'Z';
	if ((*p != '+' && *p != '-') || (length != 3 && (length != 6 || p[3] != ':')))
		return false;
	hours = parse_two_digits(p + 1);
	minutes = length == 6 ? parse_two_digits(p + 4) : 0;
	*zone = (hours * SECS_PER_HOUR + minutes * SECS_PER_MINUTE) * (*p == '+' ? -1 : 1);
	return hours >= 0 && hours <= MAX_TZDISP_HOUR && minutes >= 0 && minutes < MINS_PER_HOUR;
}

/*
 * A date, perhaps with a time, and with a fraction that needs no rounding.
 * Only if "zoned", which asks for a timestamptz, may a zone follow.
 */
bool
parse_timestamp(const char *text, int length, int32 typmod, bool zoned, Timestamp *result)
{
	int precision = typmod < 0 ? MAX_TIMESTAMP_PRECISION : typmod;
	int next = ISO_DATE_LENGTH;
	struct pg_tm tm = {0};
	fsec_t fraction = 0;
	int zone = 0;

	if (length < ISO_DATE_LENGTH || !parse_day(text, &tm))
		return false;
	if (length > next)
	{
		if (length < ISO_TIMESTAMP_LENGTH || (text[next] != ' ' && text[next] != 'T') ||
			!parse_clock(text + next + 1, &tm))
			return false;
		next = ISO_TIMESTAMP_LENGTH;
	}
	if (length > next + 1 && text[next] == '.' && is_digit(text[next + 1]))
	{
		int digits = 0;

		for (next++; next < length && is_digit(text[next]) && digits < precision; next++, digits++)
			fraction = fraction * 10 + (text[next] - '0');
		fraction *= decimal_power(MAX_TIMESTAMP_PRECISION - digits);
	}
	if (length > next)
	{
		if (!zoned || !parse_zone(text + next, length - next, &zone))
			return false;
	}
	else if (zoned)
		zone = DetermineTimeZoneOffset(&tm, session_timezone);
	return tm2timestamp(&tm, fraction, &zone, result) == 0;
}

static inline int
hex_digit(char c)
{
	int letter = (c | 0x20) - 'a';

	return is_digit(c) ? c - '0' : letter >= 0 && letter < 6 ? 10 + letter : -1;
}

/* Only the usual spelling, with four hyphens. */
bool
parse_uuid(const char *text, int length, unsigned char *bytes)
{
	if (length != UUID_TEXT_LENGTH)
		return false;
	for (int i = 0; i < UUID_LEN; i++, text += 2)
	{
		int high;
		int low;

		if (i >= 4 && i <= 10 && i % 2 == 0 && *text++ != '-')
			return false;
		high = hex_digit(text[0]);
		low = hex_digit(text[1]);
		if (high < 0 || low < 0)
			return false;
		bytes[i] = high << 4 | low;
	}
	return true;
}
