/*
 * path.c
 *		Putting a run's parameters into the path of a file step.
 *
 * {day} stands for parameter "day".  Its value is data: it holds no wildcards,
 * and cannot lead out of the folder that the path names before it.
 */
#include "postgres.h"

#include "core/names.h"
#include "core/options.h"
#include "files/path.h"

/* The length of the name in the {name} at p, or zero.  Other braces are plain text. */
static int
parameter_length(const char *p)
{
	const char *end = p + 1;

	if (*p != '{' || isdigit((unsigned char) *end))
		return 0;
	while (isalnum((unsigned char) *end) || *end == '_' || IS_HIGHBIT_SET(*end))
		end++;
	return *end == '}' ? end - p - 1 : 0;
}

static const char *
path_value(Jsonb *params, const char *name)
{
	const char *value = parameter_text(params, name);
	const char *parts;

	if (value == NULL || *value == '\0')
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("parameter \"%s\" is part of a path, so it cannot be null or empty",
							   text_for_message(name))));
	parts = psprintf("/%s/", value);
	if (strstr(parts, "/../") != NULL || strstr(parts, "/./") != NULL)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("parameter \"%s\" is part of a path, so it cannot name . or ..",
							   text_for_message(name)),
						errdetail("It is \"%s\".", text_for_message(value))));
	return value;
}

FilePattern
path_bind(const char *path, Jsonb *params)
{
	StringInfoData name;
	StringInfoData glob;

	initStringInfo(&name);
	initStringInfo(&glob);
	for (const char *p = path; *p != '\0'; p++)
	{
		int length = parameter_length(p);

		if (length == 0)
		{
			appendStringInfoChar(&name, *p);
			appendStringInfoChar(&glob, *p);
			continue;
		}
		for (const char *c = path_value(params, pnstrdup(p + 1, length)); *c != '\0'; c++)
		{
			if (strchr("*?[]\\", *c) != NULL)
				appendStringInfoChar(&glob, '\\');
			appendStringInfoChar(&name, *c);
			appendStringInfoChar(&glob, *c);
		}
		p += length + 1;
	}
	return (FilePattern){name.data, glob.data};
}
