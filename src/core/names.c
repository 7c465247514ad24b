/*
 * names.c
 *		Turning data into column names, and names and values into messages.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "common/string.h"
#include "fmgr.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "port/pg_crc32c.h"
#include "utils/formatting.h"
#include "utils/lsyscache.h"

#include "core/names.h"

#define HASH_SUFFIX_LENGTH 9 /* an underscore and eight hex digits */
#define MAX_LISTED_NAMES   20
#define MAX_SHOWN_BYTES	   200

/*
 * Fit a name into an identifier.  Users' tables hold the results, so the rule
 * can never change; CRC-32C is the same on every platform and server version.
 */
const char *
name_shorten(const char *name)
{
	int length = strlen(name);
	pg_crc32c crc;

	if (length < NAMEDATALEN)
		return name;
	INIT_CRC32C(crc);
	COMP_CRC32C(crc, name, length);
	FIN_CRC32C(crc);
	return psprintf(
		"%s_%08x", pnstrdup(name, pg_mbcliplen(name, length, NAMEDATALEN - 1 - HASH_SUFFIX_LENGTH)),
		crc);
}

/* The form in which names compare when letter case is ignored. */
char *
name_fold(const char *name)
{
	/* A Turkish locale would not fold "ID" to "id". */
	char *folded = asc_tolower(name, strlen(name));

	if (pg_is_ascii(folded))
		return folded;
	return str_tolower(folded, strlen(folded), DEFAULT_COLLATION_OID);
}

/* Either may be NULL. */
bool
names_equal(const char *a, const char *b)
{
	return a == NULL || b == NULL ? a == b : strcmp(a, b) == 0;
}

/* Lists of names hold plain C strings. */
bool
names_contain(const List *names, const char *name)
{
	ListCell *cell;

	foreach(cell, names)
	{
		if (strcmp(lfirst(cell), name) == 0)
			return true;
	}
	return false;
}

char *
names_join(const List *names, const char *separator)
{
	StringInfoData result;
	ListCell *cell;

	initStringInfo(&result);
	foreach(cell, names)
	{
		if (foreach_current_index(cell) > 0)
			appendStringInfoString(&result, separator);
		appendStringInfoString(&result, lfirst(cell));
	}
	return result.data;
}

/* "a, b, c", or the first few "and 7 more". */
char *
names_for_message(const List *names)
{
	int count = list_length(names);

	if (count <= MAX_LISTED_NAMES)
		return names_join(names, ", ");
	return psprintf("%s and %d more",
					names_join(list_truncate(list_copy(names), MAX_LISTED_NAMES), ", "),
					count - MAX_LISTED_NAMES);
}

char *
text_for_message(const char *text)
{
	int length = strnlen(text, MAX_SHOWN_BYTES + 1);

	if (length <= MAX_SHOWN_BYTES)
		return pstrdup(text);
	return psprintf("%s...", pnstrdup(text, pg_mbcliplen(text, length, MAX_SHOWN_BYTES)));
}

char *
value_for_message(Datum value, bool isnull, Oid type)
{
	Oid output;
	bool is_varlena;

	if (isnull)
		return pstrdup("null");
	getTypeOutputInfo(type, &output, &is_varlena);
	return text_for_message(OidOutputFunctionCall(output, value));
}
