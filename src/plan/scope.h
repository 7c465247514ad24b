/*
 * scope.h
 *		Analyzing a step's fragments against the rows that reach it.
 */
#ifndef ETL_SCOPE_H
#define ETL_SCOPE_H

#include "parser/parse_node.h"

#include "plan/steps.h"

#define MAX_INPUTS 2

typedef struct Scope
{
	FlowPlan *plan;
	const Step *step; /* whose fragments are analyzed; NULL for our own SQL */
	int ninputs;
	Rowset *inputs[MAX_INPUTS];
	const char *aliases[MAX_INPUTS];
} Scope;

/* The relations that stand for the inputs during analysis. */
extern const char *const placeholder_names[];

extern Scope *scope_create(FlowPlan *plan, const Step *step, Rowset *input, Rowset *second_input);

/* Raw parse trees over the inputs */
extern Node *scope_from(const Scope *scope, int input);
extern Node *scope_column(const Scope *scope, int input, int column);
extern ResTarget *scope_target(const Scope *scope, int input, int column);
extern List *scope_targets(const Scope *scope, int input, bool with_hidden);
extern List *scope_hide_if_mentioned(const Scope *scope, int input, int column, List *targets);
extern SelectStmt *scope_select(const Scope *scope, List *targets);
extern ResTarget *named_target(Node *value, const char *name);
extern ResTarget *hidden_target(Node *value, const char *name);

/* Analysis */
extern Query *scope_analyze(Scope *scope, SelectStmt *select);
extern Query *scope_analyze_ungrouped(Scope *scope, List *targets);
extern int scope_column_of_var(const Scope *scope, const Var *var);
extern List *scope_targets_unread(const Scope *scope, List *targets);
extern Shape *scope_result_shape(const Scope *scope, Query *query);

/* resolve.c */
extern List *scope_expand_stars(const Scope *scope, const List *targets);
extern int resolve_column(const Shape *shape, const ColumnRef *reference);
extern Node *resolve_reference(ParseState *pstate, ColumnRef *reference, Node *resolved);
extern Node *intercept_reference(ParseState *pstate, ColumnRef *reference);

/* bulk.c */
extern Bulk bulk_measure(const Scope *scope, Query *query);
extern bool bulk_is_excessive(const Bulk *bulk);

/* fuse.c */
extern Rowset *scope_fuse(Scope *scope, Query *query, Shape *shape);
extern Rowset *scope_apply(Scope *scope, Query *query, Shape *shape);
extern Rowset *scope_run_select(Scope *scope, SelectStmt *select);
extern List *query_expressions(const Query *query);

#endif /* ETL_SCOPE_H */
