/*
 * aggregate_call.c
 *		Which calls of aggregates cells can do the work of, and from what input.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "core/function.h"
#include "pivot/aggregate_call.h"

static Node *
argument_of(const Aggref *call, int index)
{
	return index < list_length(call->args)
			   ? (Node *) list_nth_node(TargetEntry, call->args, index)->expr
			   : NULL;
}

/* NULL for a row that FILTER leaves out, which must not evaluate the argument. */
static Node *
filtered(const Aggref *call, Node *argument)
{
	CaseExpr *choice;
	CaseWhen *when;

	if (call->aggfilter == NULL)
		return argument;
	when = makeNode(CaseWhen);
	when->expr = call->aggfilter;
	when->result = (Expr *) argument;
	choice = makeNode(CaseExpr);
	choice->casetype = exprType(argument);
	choice->casecollid = exprCollation(argument);
	choice->args = list_make1(when);
	choice->defresult = (Expr *) makeNullConst(choice->casetype, -1, choice->casecollid);
	choice->location = when->location = -1;
	return (Node *) choice;
}

/* False unless it calls one of the server's aggregates whose work a cell can do. */
bool
reduction_of_call(const Aggref *call, Reduction *reduction)
{
	Oid type = exprType(argument_of(call, 0));

	return call->aggfnoid < FirstGenbkiObjectId && call->aggorder == NIL &&
		   call->aggdistinct == NIL &&
		   reduction_by_name(get_func_name(call->aggfnoid), reduction) &&
		   reduction_result_type(*reduction, type) == call->aggtype;
}

/* What such a call reduces; NULL to count rows.  All five ignore NULL, which does for FILTER. */
Node *
reduced_argument(const Aggref *call)
{
	Node *argument = argument_of(call, 0);

	if (argument == NULL && call->aggfilter != NULL)
		argument = makeBoolConst(true, false);
	return filtered(call, argument);
}

bool
call_makes_row(const Aggref *call)
{
	return is_etl_function(call->aggfnoid, "pivot_agg");
}

bool
call_is_pivot(const Aggref *call)
{
	return call_makes_row(call) || is_etl_function(call->aggfnoid, "pivot_jsonb");
}

static bool
reduction_of_how(const Node *how, Reduction *reduction)
{
	const Const *constant = (const Const *) how;

	*reduction = REDUCE_ONE;
	return how == NULL ||
		   (IsA(how, Const) &&
			(constant->constisnull ||
			 reduction_by_name(TextDatumGetCString(constant->constvalue), reduction)));
}

/* A group is told which rows FILTER leaves out, so only what could fail needs the CASE. */
static Node *
guarded(const Aggref *call, Node *argument)
{
	return IsA(argument, Var) || IsA(argument, Const) ? argument : filtered(call, argument);
}

/* A bare literal, or text whose collation is in doubt, is left to the transition function. */
static bool
is_plain_argument(const Node *argument)
{
	return exprType(argument) != UNKNOWNOID &&
		   type_is_collatable(exprType(argument)) == OidIsValid(exprCollation(argument));
}

/*
 * False unless it calls etl.pivot_agg or etl.pivot_jsonb in a way that is the
 * same for every row, and right.  A wrong call fails only once it gets a row.
 */
bool
group_kind_of_call(const Aggref *call, GroupKind *kind, Node **name, Node **value)
{
	int first = call_makes_row(call) ? 1 : 0;

	if (!call_is_pivot(call) || (first == 1 && !IsA(argument_of(call, 0), Const)))
		return false;
	*name = guarded(call, argument_of(call, first));
	*value = guarded(call, argument_of(call, first + 1));
	*kind =
		(GroupKind){exprType(*name), exprCollation(*name), exprType(*value), exprCollation(*value)};
	return call->aggorder == NIL && call->aggdistinct == NIL && is_plain_argument(*name) &&
		   is_plain_argument(*value) &&
		   OidIsValid(lookup_type_cache(kind->name_type, TYPECACHE_EQ_OPR)->eq_opr) &&
		   reduction_of_how(argument_of(call, first + 2), &kind->reduction) &&
		   OidIsValid(reduction_result_type(kind->reduction, kind->value_type));
}
