/*
 * pivot_native.c
 *		A pivot's input as raw rows: keys, names and the aggregates' arguments.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/lsyscache.h"

#include "pivot/aggregate_call.h"
#include "plan/pivot_step.h"

typedef struct Extraction
{
	PivotPlanning *planning;
	int index;	   /* of the target in hand */
	List *targets; /* of the input query so far */
	Shape *shape;
} Extraction;

/* An aggregate that the caller may not execute is left for the server to refuse. */
static bool
needs_the_server(Node *node, void *unused)
{
	Reduction reduction;

	if (node == NULL)
		return false;
	if (IsA(node, Aggref))
		return !reduction_of_call((Aggref *) node, &reduction) ||
			   compat_function_aclcheck(((Aggref *) node)->aggfnoid, GetUserId()) != ACLCHECK_OK;
	return IsA(node, SubLink) || expression_tree_walker(node, needs_the_server, NULL);
}

bool
pivot_can_aggregate(const PivotPlanning *planning)
{
	for (int i = 0; i < planning->starts[PART_NAMES]; i++)
	{
		if (type_only_sorts(planning->described->columns[i].type))
			return false;
	}
	for (int i = planning->starts[PART_VALUES]; i < planning->starts[NUMBER_OF_PARTS]; i++)
	{
		Node *target = pivot_target(planning, i);

		if (pivot_target_aggregates(planning, i) &&
			(needs_the_server(target, NULL) || reads_row_outside_aggregates(target, NULL) ||
			 expression_returns_set(target)))
			return false;
	}
	return true;
}

static int
add_column(Extraction *extraction, TargetEntry *target, const Column *column)
{
	extraction->targets = lappend(extraction->targets, target);
	shape_add_copy(extraction->shape, column);
	return extraction->shape->ncolumns - 1;
}

static int
column_for_argument(Extraction *extraction, Node *argument)
{
	const char *name = extraction->planning->described->columns[extraction->index].name;
	Column column = {name, exprType(argument), exprTypmod(argument), exprCollation(argument)};
	ListCell *cell;

	foreach(cell, extraction->targets)
	{
		if (equal(lfirst_node(TargetEntry, cell)->expr, argument) &&
			!contain_volatile_functions(argument))
			return foreach_current_index(cell);
	}
	return add_column(extraction, makeTargetEntry((Expr *) argument, 0, NULL, false), &column);
}

/* Replace each aggregate call by the result of a cell's aggregate. */
static Node *
extract_aggregates(Node *node, Extraction *extraction)
{
	Reduction reduction = REDUCE_COUNT;
	Node *argument;

	if (node == NULL)
		return NULL;
	if (!IsA(node, Aggref))
		return expression_tree_mutator(node, extract_aggregates, extraction);
	reduction_of_call((Aggref *) node, &reduction);
	argument = reduced_argument((Aggref *) node);
	return (Node *) pivot_add_aggregate(extraction->planning, extraction->index, reduction,
										argument ? column_for_argument(extraction, argument)
												 : NO_COLUMN,
										argument, ((Aggref *) node)->inputcollid);
}

/* The probe becomes the query: its windows refer to its targets, which stay. */
Rowset *
pivot_plan_native_input(PivotPlanning *planning)
{
	Extraction extraction = {planning, .shape = shape_create()};
	Query *query = planning->probe;
	ListCell *cell;

	foreach(cell, query->targetList)
	{
		TargetEntry *target = lfirst(cell);
		int index = extraction.index = foreach_current_index(cell);

		if (target->resjunk)
			extraction.targets = lappend(extraction.targets, target);
		else if (index < planning->starts[PART_VALUES])
			add_column(&extraction, target, &planning->described->columns[index]);
		else if (pivot_target_aggregates(planning, index))
			pivot_add_value(planning, index,
							(Expr *) extract_aggregates((Node *) target->expr, &extraction));
		else
			pivot_add_value(
				planning, index,
				pivot_add_aggregate(
					planning, index,
					index < planning->starts[PART_EXTRAS] ? REDUCE_ONE : REDUCE_SAME,
					add_column(&extraction, target, &planning->described->columns[index]),
					(Node *) target->expr, InvalidOid));
	}

	/* A cell whose rows are all NULL has rows, and must not be filled. */
	if (planning->scope->step->pivot.fill != NIL)
		pivot_add_aggregate(planning, planning->starts[PART_VALUES], REDUCE_COUNT, NO_COLUMN, NULL,
							InvalidOid);

	query->targetList = extraction.targets;
	foreach(cell, query->targetList)
		lfirst_node(TargetEntry, cell)->resno = foreach_current_index(cell) + 1;
	return scope_apply(planning->scope, query, extraction.shape);
}
