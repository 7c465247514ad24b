/*
 * params.c
 *		Putting the values of etl.param into a query.
 *
 * Each call becomes a constant in the analyzed tree, so its value is never
 * parsed as SQL, and the planner can use it for indexes and partitions.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"

#include "compat.h"
#include "core/options.h"
#include "core/function.h"
#include "plan/params.h"

PG_FUNCTION_INFO_V1(etl_param);

static bool
is_parameter(const Node *node)
{
	return IsA(node, FuncExpr) && is_etl_function(((const FuncExpr *) node)->funcid, "param");
}

static bool
has_parameter(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, has_parameter, NULL, 0);
	return is_parameter(node) || expression_tree_walker(node, has_parameter, NULL);
}

static Const *
parameter_value(const FuncExpr *call, Jsonb *params)
{
	const Node *argument = linitial(call->args);
	const Const *name =
		(const Const *) (IsA(argument, NamedArgExpr) ? (Node *) ((NamedArgExpr *) argument)->arg
													 : argument);
	const char *value;

	if (!IsA(name, Const) || name->constisnull)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("the argument of etl.param must be a name in quotes")));
	value = parameter_text(params, TextDatumGetCString(name->constvalue));
	return makeConst(TEXTOID, -1, DEFAULT_COLLATION_OID, -1, value ? CStringGetTextDatum(value) : 0,
					 value == NULL, false);
}

static Node *
bind_node(Node *node, Jsonb *params)
{
	Node *bound;

	if (node == NULL)
		return NULL;
	if (IsA(node, Query))
		return (Node *) query_tree_mutator((Query *) node, bind_node, params, 0);
	if (is_parameter(node))
		return (Node *) parameter_value((FuncExpr *) node, params);
	bound = expression_tree_mutator(node, bind_node, params);

	/* The planner would leave a cast to date for run time, since DateStyle could change. */
	if (IsA(node, CoerceViaIO) && is_parameter((Node *) ((CoerceViaIO *) node)->arg))
		return (Node *) evaluate_expr((Expr *) bound, exprType(bound), exprTypmod(bound),
									  exprCollation(bound));
	return bound;
}

/* "params" is a JSON object, or NULL. */
Query *
bind_parameters(Query *query, Jsonb *params)
{
	return has_parameter((Node *) query, NULL) ? (Query *) bind_node((Node *) query, params)
											   : query;
}

/* Every call in a fragment has been replaced, so this one stands somewhere else. */
Datum
etl_param(PG_FUNCTION_ARGS)
{
	ereport(
		ERROR,
		(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
		 errmsg("etl.param can only be used in the text of a step's argument"),
		 errhint(
			 "Write it inside the quotes, as in etl.step_filter($$day = etl.param('day')::date$$). "
			 "In the path of etl.step_files, write {day}.")));
}
