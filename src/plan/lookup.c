/*
 * lookup.c
 *		The lookup step.
 *
 * It is a left join with two checks written into the query: no key is
 * repeated on its side, and none is missing.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_operator.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "core/names.h"
#include "core/table.h"
#include "plan/join.h"
#include "plan/raw.h"

PG_FUNCTION_INFO_V1(etl_lookup_failed);

static Oid
operator_family(Oid type)
{
	return lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
}

/* A call that raises the error about the key in these columns. */
static Node *
failure(const Scope *scope, const List *columns, bool is_repeated)
{
	List *arguments = list_make2(raw_string(scope->step->name), raw_boolean(is_repeated));
	List *names = NIL;
	ListCell *cell;

	foreach(cell, columns)
		names = lappend(names, pstrdup(scope->inputs[0]->shape->columns[lfirst_int(cell)].name));
	arguments = lappend(arguments, raw_string(names_join(names, ", ")));
	foreach(cell, columns)
		arguments = lappend(arguments, scope_column(scope, 0, lfirst_int(cell)));
	return (Node *) raw_call("etl", "_lookup_failed", arguments);
}

/* All columns but the last, of the rows that meet the condition. */
static SelectStmt *
select_but_last(const Scope *scope, Node *condition)
{
	SelectStmt *select = scope_select(scope, list_delete_last(scope_targets(scope, 0, true)));

	select->whereClause = condition;
	return select;
}

/* Never as an operator: a repeated key is no fault of one row, which could be rejected. */
static Rowset *
fuse(Scope *scope, SelectStmt *select)
{
	Query *query = scope_analyze(scope, select);

	if (query->hasTargetSRFs)
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("a lookup's columns cannot call a set-returning function"),
						errhint("A lookup never multiplies rows. Use etl.step_derive after it.")));
	return scope_fuse(scope, query, scope_result_shape(scope, query));
}

static Rowset *
refuse_repeats(FlowPlan *plan, const Step *step, Rowset *counted, const List *key_columns)
{
	Scope *scope = scope_create(plan, step, counted, NULL);
	Node *count = scope_column(scope, 0, counted->shape->ncolumns - 1);
	List *is_repeated = list_make1(raw_builtin_operator(">", count, raw_integer(1)));
	ListCell *cell;

	/* A null key matches nothing, however often it occurs. */
	foreach(cell, key_columns)
		is_repeated = lappend(is_repeated,
							  raw_null_test(scope_column(scope, 0, lfirst_int(cell)), IS_NOT_NULL));
	return fuse(scope, select_but_last(scope, raw_case(raw_and(is_repeated),
													   failure(scope, key_columns, true),
													   raw_boolean(true))));
}

/* The type to which = converts its right operand, if that has another idea of equality. */
static Oid
compared_type(const Column *left, const Column *right)
{
	HeapTuple equals = key_operator(left, right);
	Oid type = ((Form_pg_operator) GETSTRUCT(equals))->oprright;

	ReleaseSysCache(equals);
	return get_typtype(type) == TYPTYPE_PSEUDO ||
				   operator_family(type) == operator_family(right->type)
			   ? InvalidOid
			   : type;
}

/*
 * The side's key as the join will compare it.  Two keys that differ on their
 * own could otherwise both match: under the input's case-blind collation, or
 * as 'a' and 'a ' do when the input is a char(n).
 */
static Node *
key_as_compared(const Scope *scope, const Column *left, int right)
{
	const Column *column = &scope->inputs[0]->shape->columns[right];
	Node *key = scope_column(scope, 0, right);
	Oid type = compared_type(left, column);

	if (OidIsValid(type))
		key = raw_cast(key, type);
	if (OidIsValid(left->collation) && column->collation == DEFAULT_COLLATION_OID &&
		!get_collation_isdeterministic(left->collation))
	{
		CollateClause *collate = makeNode(CollateClause);

		collate->arg = key;
		collate->collname =
			textToQualifiedNameList(cstring_to_text(generate_collation_name(left->collation)));
		collate->location = -1;
		key = (Node *) collate;
	}
	return key;
}

/* The looked-up columns, then the keys and a mark, hidden.  keys->right is set to match. */
static Rowset *
plan_lookup_side(FlowPlan *plan, const Step *step, const Rowset *rows, Rowset *side, Keys *keys)
{
	Scope *scope = scope_create(plan, step, side, NULL);
	List *targets = scope_expand_stars(scope, step->columns);
	List *key_values = NIL;
	bool needs_check = side->table == NULL ||
					   !OidIsValid(table_unique_index(side->table_oid, side->shape, keys->right));
	int nkeys = list_length(keys->right);
	int first_key;

	for (int i = 0; i < side->shape->ncolumns && !step->has_columns; i++)
	{
		if (!side->shape->columns[i].hidden && !list_member_int(keys->right, i))
			targets = lappend(targets, scope_target(scope, 0, i));
	}
	for (int i = 0; i < nkeys; i++)
	{
		int right = list_nth_int(keys->right, i);
		Node *key =
			key_as_compared(scope, &rows->shape->columns[list_nth_int(keys->left, i)], right);

		needs_check |= !IsA(key, ColumnRef);
		key_values = lappend(key_values, key);
		targets = lappend(targets, hidden_target(scope_column(scope, 0, right),
												 side->shape->columns[right].name));
	}
	targets = lappend(targets, hidden_target(raw_boolean(true), "found"));
	if (needs_check)
	{
		FuncCall *count = raw_count_star();

		count->over = raw_window(key_values, NIL);
		targets = lappend(targets, hidden_target((Node *) count, "repeats"));
	}
	side = fuse(scope, scope_select(scope, targets));
	rowset_qualify(plan, side, step->name);

	first_key = side->shape->ncolumns - needs_check - 1 - nkeys;
	for (int i = 0; i < nkeys; i++)
		lfirst_int(list_nth_cell(keys->right, i)) = first_key + i;
	return needs_check ? refuse_repeats(plan, step, side, keys->right) : side;
}

/* The last column says whether a row's key was found.  Those in "veiled" come back into view. */
static Rowset *
keep_found(FlowPlan *plan, const Step *step, Rowset *rows, const List *key_columns,
		   const List *veiled)
{
	/* Skipped rows must be counted, which a query does not do. */
	bool counts = step->missing == MISSING_IS_SKIPPED && !plan->wants_sql;
	Scope *scope =
		scope_create(plan, step, counts ? rowset_relay(plan, rows, NULL, NULL) : rows, NULL);
	Node *is_found = scope_column(scope, 0, rows->shape->ncolumns - 1);
	SelectStmt *select = select_but_last(scope, is_found);
	ListCell *cell;

	foreach(cell, veiled)
		list_nth_node(ResTarget, select->targetList, lfirst_int(cell))->name =
			pstrdup(rows->shape->columns[lfirst_int(cell)].name);
	if (step->missing == MISSING_IS_ERROR)
	{
		select->whereClause =
			raw_case(is_found, raw_boolean(true), failure(scope, key_columns, false));

		/* Or a later filter on a looked-up column would drop the row before this check. */
		select->limitOffset = raw_string("0"); /* an integer's cast would rule out workers */
		select->limitOption = LIMIT_OPTION_COUNT;
	}
	return scope_run_select(scope, select);
}

Rowset *
plan_lookup(FlowPlan *plan, const Step *step, Rowset *rows, Rowset *side)
{
	Keys keys = join_keys(step, rows, side);
	Scope *scope = scope_create(plan, step, rows, plan_lookup_side(plan, step, rows, side, &keys));
	List *targets = scope_targets(scope, 0, true);
	List *veiled = NIL;
	ListCell *cell;

	/* A reject shows the row as it came, so the new columns stay hidden until it has passed. */
	foreach(cell, scope_targets(scope, 1, false))
	{
		ResTarget *target = lfirst(cell);

		if (step->missing == MISSING_IS_ERROR && plan->run->rejects != NULL)
		{
			veiled = lappend_int(veiled, list_length(targets));
			target = hidden_target(target->val, target->name);
		}
		targets = lappend(targets, target);
	}
	foreach(cell, keys.right)
	{
		const Shape *shape = scope->inputs[1]->shape;

		if (shape_find_exact(shape, shape->columns[lfirst_int(cell)].name) == NO_COLUMN)
			targets = scope_hide_if_mentioned(scope, 1, lfirst_int(cell), targets);
	}
	if (step->missing == MISSING_IS_NULL)
		return scope_run_select(scope, join_select(scope, JOIN_LEFT, keys, NULL, targets));

	targets = lappend(targets, scope_target(scope, 1, scope->inputs[1]->shape->ncolumns - 1));
	rows = scope_run_select(scope, join_select(scope, JOIN_LEFT, keys, NULL, targets));
	return keep_found(plan, step, rows, keys.left, veiled);
}

/*
 * For an error callback: the lookup that raised the error in hand, or NULL.  Its
 * name travels as the error's constraint, which also gets here from a worker.
 */
const Step *
lookup_at_fault(const FlowPlan *plan)
{
	MemoryContext caller;
	const ErrorData *error;
	ListCell *cell;

	if (geterrcode() != ERRCODE_CARDINALITY_VIOLATION &&
		geterrcode() != ERRCODE_FOREIGN_KEY_VIOLATION)
		return NULL;
	caller = MemoryContextSwitchTo(plan->run->memory);
	error = CopyErrorData();
	MemoryContextSwitchTo(caller);
	foreach(cell, error->table_name == NULL ? plan->flow->all_steps : NIL)
	{
		const Step *step = lfirst(cell);

		if (step->kind == STEP_LOOKUP && names_equal(step->name, error->constraint_name))
			return step;
	}
	return NULL;
}

/* (step, is_repeated, names, VARIADIC key) */
Datum
etl_lookup_failed(PG_FUNCTION_ARGS)
{
	const char *step = PG_ARGISNULL(0) ? "" : text_to_cstring(PG_GETARG_TEXT_PP(0));
	const char *names = PG_ARGISNULL(2) ? "" : text_to_cstring(PG_GETARG_TEXT_PP(2));
	List *values = NIL;

	for (int i = 3; i < PG_NARGS(); i++)
		values = lappend(values, value_for_message(PG_GETARG_DATUM(i), PG_ARGISNULL(i),
												   get_fn_expr_argtype(fcinfo->flinfo, i)));
	if (!PG_ARGISNULL(1) && PG_GETARG_BOOL(1))
		ereport(
			ERROR,
			(errcode(ERRCODE_CARDINALITY_VIOLATION),
			 err_generic_string(PG_DIAG_CONSTRAINT_NAME, step),
			 errmsg("lookup \"%s\" has more than one row for key (%s)=(%s)", step, names,
					names_join(values, ", ")),
			 errhint("Keep one row for each key with etl.step_distinct, or use etl.step_join.")));
	ereport(ERROR,
			(errcode(ERRCODE_FOREIGN_KEY_VIOLATION),
			 err_generic_string(PG_DIAG_CONSTRAINT_NAME, step),
			 errmsg("lookup \"%s\" has no row for key (%s)=(%s)", step, names,
					names_join(values, ", ")),
			 errhint("Pass missing => 'null' to keep such rows or missing => 'skip' to drop them, "
					 "or run with rejects to set them aside.")));
}
