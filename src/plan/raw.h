/*
 * raw.h
 *		Small raw parse trees, for the SQL that steps add to their fragments.
 */
#ifndef ETL_RAW_H
#define ETL_RAW_H

#include "nodes/parsenodes.h"

/* What the server calls an expression that suggests no name. */
#define NO_NAME "?column?"

extern Node *raw_integer(int value);
extern Node *raw_string(const char *value);
extern Node *raw_boolean(bool value);
extern Node *raw_null(void);
extern FuncCall *raw_call(const char *schema, const char *function, List *arguments);
extern FuncCall *raw_count_star(void);
extern Node *raw_builtin_operator(const char *name, Node *left, Node *right);
extern Node *raw_and(List *conditions);
extern Node *raw_null_test(Node *value, NullTestType type);
extern Node *raw_case(Node *condition, Node *then, Node *otherwise);
extern Node *raw_cast(Node *value, Oid type);
extern SortBy *raw_sort_by(Node *value);
extern WindowDef *raw_window(List *partition_by, List *order_by);
extern List *raw_positions(int first, int count);
extern List *raw_values(const List *targets);
extern const char *raw_target_name(const ResTarget *target);
extern Node *bigint_constant(int64 value);

#endif /* ETL_RAW_H */
