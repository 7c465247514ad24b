/*
 * names.h
 *		Turning data into column names, and names and values into messages.
 */
#ifndef ETL_NAMES_H
#define ETL_NAMES_H

#include "nodes/pg_list.h"

extern const char *name_shorten(const char *name);
extern char *name_fold(const char *name);
extern bool names_equal(const char *a, const char *b);
extern bool names_contain(const List *names, const char *name);
extern char *names_join(const List *names, const char *separator);
extern char *names_for_message(const List *names);
extern char *text_for_message(const char *text);
extern char *value_for_message(Datum value, bool isnull, Oid type);

#endif /* ETL_NAMES_H */
