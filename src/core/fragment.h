/*
 * fragment.h
 *		Parsing the pieces of SQL that text arguments hold.
 */
#ifndef ETL_FRAGMENT_H
#define ETL_FRAGMENT_H

#include "nodes/parsenodes.h"

#include "core/shape.h"

/*
 * The fragments of one step.  Their parse trees are analyzed together, so each
 * gets a range of token locations of its own, by which an error finds its way
 * back into the right text.  Start with a zeroed struct.
 */
typedef struct Fragments
{
	List *pieces;
	int length;	  /* of all ranges */
	bool parsing; /* positions count characters of the last piece, not bytes */
} Fragments;

extern Node *fragment_condition(Fragments *set, const char *text);
extern List *fragment_select_list(Fragments *set, const char *argument, const char *text);
extern List *fragment_sort_list(Fragments *set, const char *argument, const char *text);
extern Node *fragment_source(Fragments *set, const char *argument, const char *text);
extern Shape *fragment_definitions(const char *argument, const char *text);
extern RangeVar *fragment_table_name(const char *argument, const char *text);

extern const char *fragments_blank_text(const Fragments *set);
extern bool fragments_contain(const Fragments *set, const char *text);
extern List *fragments_trees(const Fragments *set);
extern void fragments_error_position(void *set);

#endif /* ETL_FRAGMENT_H */
