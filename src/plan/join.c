/*
 * join.c
 *		The join step.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "nodes/makefuncs.h"
#include "parser/parse_oper.h"
#include "utils/builtins.h"
#include "utils/syscache.h"

#include "core/names.h"
#include "plan/join.h"
#include "plan/raw.h"

static int
key_column(const Rowset *rows, const Node *key, const char *side)
{
	int column = resolve_column(rows->shape, (const ColumnRef *) key);

	if (column == NO_COLUMN)
		ereport(ERROR,
				(errcode(ERRCODE_UNDEFINED_COLUMN),
				 errmsg("%s no key column \"%s\"", side,
						NameListToString(((const ColumnRef *) key)->fields)),
				 errdetail("The columns are %s.", shape_list_names(rows->shape)),
				 errhint("Where the names differ, write the key as input_column = other_column.")));
	return column;
}

static bool
has_column(const Rowset *rows, const Node *key)
{
	return IsA(key, ColumnRef) && resolve_column(rows->shape, (const ColumnRef *) key) != NO_COLUMN;
}

/* The operator that the join will use, to be released from the cache; NULL if there is none. */
HeapTuple
key_operator(const Column *left, const Column *right)
{
	return oper(NULL, list_make1(makeString("=")), left->type, right->type, true, -1);
}

static void
require_comparable(const Column *left, const Column *right)
{
	HeapTuple equals = key_operator(left, right);
	const char *name = quote_identifier(left->name);

	if (equals == NULL)
		ereport(
			ERROR,
			(errcode(ERRCODE_DATATYPE_MISMATCH),
			 errmsg("key \"%s\" (%s) cannot be compared with the other side's \"%s\" (%s)",
					left->name, format_type_be(left->type), right->name,
					format_type_be(right->type)),
			 left->type != right->type
				 ? errhint("Cast it first, as in etl.step_derive(%s), or, if it comes from files, "
						   "give its type in \"columns\".",
						   quote_literal_cstr(psprintf("%s::%s AS %s", name,
													   format_type_with_typemod(right->type, -1),
													   name)))
				 : errhint("Cast both to a type that has an = operator.")));
	ReleaseSysCache(equals);
}

/* A pair names the input's column first, unless it only fits the other way round. */
Keys
join_keys(const Step *step, const Rowset *rows, const Rowset *side)
{
	Keys keys = {0};
	ListCell *cell;

	foreach(cell, step->keys)
	{
		const ResTarget *key = lfirst(cell);
		const A_Expr *pair = (A_Expr *) key->val;
		bool is_pair = IsA(pair, A_Expr) && pair->kind == AEXPR_OP && pair->lexpr != NULL &&
					   strcmp(strVal(llast(pair->name)), "=") == 0;
		const Node *left = is_pair ? pair->lexpr : key->val;
		const Node *right = is_pair ? pair->rexpr : key->val;
		bool is_reversed = is_pair && !(has_column(rows, left) && has_column(side, right)) &&
						   has_column(rows, right) && has_column(side, left);

		if (key->name != NULL || !IsA(left, ColumnRef) || !IsA(right, ColumnRef))
			ereport(ERROR, (errcode(ERRCODE_SYNTAX_ERROR),
							errmsg("keys must be column names, or pairs such as a = b"),
							errhint("Compute a key with etl.step_derive first.")));
		keys.left =
			lappend_int(keys.left, key_column(rows, is_reversed ? right : left, "the input has"));
		keys.right = lappend_int(
			keys.right, key_column(side, is_reversed ? left : right, "the other side has"));
		require_comparable(&rows->shape->columns[llast_int(keys.left)],
						   &side->shape->columns[llast_int(keys.right)]);
	}
	return keys;
}

/* As with USING, the = operator is the one that the search path gives. */
SelectStmt *
join_select(const Scope *scope, JoinType type, Keys keys, Node *condition, List *targets)
{
	SelectStmt *select = scope_select(scope, targets);
	JoinExpr *join = makeNode(JoinExpr);
	List *conditions = NIL;

	for (int i = 0; i < list_length(keys.left); i++)
		conditions = lappend(
			conditions,
			makeSimpleA_Expr(AEXPR_OP, "=", scope_column(scope, 0, list_nth_int(keys.left, i)),
							 scope_column(scope, 1, list_nth_int(keys.right, i)), -1));
	if (condition != NULL)
		conditions = lappend(conditions, condition);
	join->jointype = type;
	join->larg = scope_from(scope, 0);
	join->rarg = scope_from(scope, 1);
	join->quals = raw_and(conditions);
	select->fromClause = list_make1(join);
	return select;
}

static COMPAT_NORETURN void
propose_keys(const Shape *left, const Shape *right)
{
	List *shared = NIL;

	for (int i = 0; i < left->ncolumns; i++)
	{
		if (!left->columns[i].hidden && shape_find(right, left->columns[i].name) != NO_COLUMN)
			shared = lappend(shared, pstrdup(quote_identifier(left->columns[i].name)));
	}
	ereport(ERROR,
			(errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("a join needs keys or a condition"),
			 shared != NIL
				 ? errhint("Both sides have these columns: keys => %s.",
						   quote_literal_cstr(names_for_message(shared)))
				 : errhint("The two sides share no column name. Write keys => 'a = b'.")));
}

/* The one column that stands for a key of the same name on both sides. */
static Node *
merged_key(const Scope *scope, JoinType type, int left, int right)
{
	CoalesceExpr *either;

	if (type != JOIN_FULL)
		return type == JOIN_RIGHT ? scope_column(scope, 1, right) : scope_column(scope, 0, left);
	either = makeNode(CoalesceExpr);
	either->args = list_make2(scope_column(scope, 0, left), scope_column(scope, 1, right));
	either->location = -1;
	return (Node *) either;
}

/* The input's columns, then the other side's. */
Rowset *
plan_join(FlowPlan *plan, const Step *step, Rowset *rows, Rowset *side)
{
	Scope *scope = scope_create(plan, step, rows, side);
	Keys keys = join_keys(step, rows, side);
	List *targets = scope_targets(scope, 0, true);
	List *merged = NIL;
	List *hidden = NIL;

	if (keys.left == NIL && step->condition == NULL)
		propose_keys(rows->shape, side->shape);
	for (int i = 0; i < list_length(keys.left); i++)
	{
		int left = list_nth_int(keys.left, i);
		int right = list_nth_int(keys.right, i);
		const Column *column = &rows->shape->columns[left];

		if (column->hidden || list_member_int(merged, right) ||
			strcmp(name_fold(column->name), name_fold(side->shape->columns[right].name)) != 0)
			continue;
		merged = lappend_int(merged, right);
		list_nth_node(ResTarget, targets, left)->val =
			merged_key(scope, step->join_type, left, right);
		if (step->join_type == JOIN_RIGHT || step->join_type == JOIN_FULL)
			hidden = scope_hide_if_mentioned(scope, 0, left, hidden);
		if (step->join_type != JOIN_RIGHT ||
			strcmp(column->name, side->shape->columns[right].name) != 0)
			hidden = scope_hide_if_mentioned(scope, 1, right, hidden);
	}
	for (int i = 0; i < side->shape->ncolumns; i++)
	{
		if (!list_member_int(merged, i))
			targets = lappend(targets, scope_target(scope, 1, i));
	}
	return scope_run_select(scope, join_select(scope, step->join_type, keys, step->condition,
											   list_concat(targets, hidden)));
}
