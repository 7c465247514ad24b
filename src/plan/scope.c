/*
 * scope.c
 *		Analyzing a step's fragments against the rows that reach it.
 *
 * A step's SELECT is analyzed over a placeholder that has its input's columns.
 * resolve.c says what the names in it mean, and fuse.c connects the result to
 * the input's rows.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "parser/analyze.h"
#include "parser/parse_clause.h"
#include "parser/parse_collate.h"
#include "parser/parse_target.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "core/names.h"
#include "core/spool.h"
#include "plan/params.h"
#include "plan/scope.h"

/* Spaces before the name of a hidden column's target; no real name has room for them. */
#define HIDDEN_PADDING NAMEDATALEN

/* Each takes a few kilobytes to plan. */
#define MAX_ANALYZED_COLUMNS 100000

/* Too long for an identifier, so that no fragment can name them. */
const char *const placeholder_names[] = {
	"the first input of a step of an etl flow, while its query is analyzed",
	"the second input of a step of an etl flow, while its query is analyzed"};

Scope *
scope_create(FlowPlan *plan, const Step *step, Rowset *input, Rowset *second_input)
{
	Scope *scope = palloc(sizeof(Scope));

	*scope = (Scope){plan, step, 0, {input, second_input}};
	for (int i = 0; i < MAX_INPUTS && scope->inputs[i] != NULL; i++, scope->ninputs++)
		scope->aliases[i] = scope->inputs[i]->alias ? scope->inputs[i]->alias : "input";
	if (scope->ninputs == 2 && strcmp(scope->aliases[0], scope->aliases[1]) == 0)
		scope->aliases[1] = name_shorten(psprintf("%s_2", scope->aliases[1]));
	return scope;
}

/* A table is named as it is, so that only the columns used need to be granted. */
Node *
scope_from(const Scope *scope, int input)
{
	RangeVar *table = scope->inputs[input]->table;
	RangeVar *from =
		table ? copyObject(table) : makeRangeVar(NULL, pstrdup(placeholder_names[input]), -1);

	from->alias = makeAlias(scope->aliases[input], NIL);
	return (Node *) from;
}

Node *
scope_column(const Scope *scope, int input, int column)
{
	ColumnRef *reference = makeNode(ColumnRef);

	reference->fields =
		list_make2(makeString(pstrdup(scope->aliases[input])),
				   makeString(pstrdup(column_distinct_name(scope->inputs[input]->shape, column))));
	reference->location = -1;
	return (Node *) reference;
}

ResTarget *
named_target(Node *value, const char *name)
{
	ResTarget *target = makeNode(ResTarget);

	target->name = name ? pstrdup(name) : NULL;
	target->val = value;
	target->location = -1;
	return target;
}

ResTarget *
hidden_target(Node *value, const char *name)
{
	return named_target(value, psprintf("%*s%s", HIDDEN_PADDING, "", name));
}

/* Pass a column on as it is. */
ResTarget *
scope_target(const Scope *scope, int input, int column)
{
	const Column *described = &scope->inputs[input]->shape->columns[column];

	return (described->hidden ? hidden_target : named_target)(scope_column(scope, input, column),
															  described->name);
}

List *
scope_targets(const Scope *scope, int input, bool with_hidden)
{
	const Shape *shape = scope->inputs[input]->shape;
	List *targets = NIL;

	for (int i = 0; i < shape->ncolumns; i++)
	{
		if (with_hidden || !shape->columns[i].hidden)
			targets = lappend(targets, scope_target(scope, input, i));
	}
	return targets;
}

/* Carry a column that is dropped from view along, if some fragment asks for it by qualifier. */
List *
scope_hide_if_mentioned(const Scope *scope, int input, int column, List *targets)
{
	const Column *described = &scope->inputs[input]->shape->columns[column];
	ListCell *cell;

	foreach(cell, described->qualifiers)
	{
		if (flow_mentions(scope->plan->flow, lfirst(cell), described->name, scope->step))
			return lappend(targets,
						   hidden_target(scope_column(scope, input, column), described->name));
	}
	return targets;
}

SelectStmt *
scope_select(const Scope *scope, List *targets)
{
	SelectStmt *select = makeNode(SelectStmt);

	select->targetList = targets;
	select->fromClause = list_make1(scope_from(scope, 0));
	return select;
}

static Fragments *
scope_fragments(const Scope *scope)
{
	static Fragments no_fragments;

	return scope->step ? unconstify(Fragments *, &scope->step->fragments) : &no_fragments;
}

/* Behind a pivot, a column that was there yesterday can be missing today. */
static void
explain_missing_column(const Scope *scope)
{
	ListCell *cell;

	foreach(cell, flow_steps_upstream(scope->plan->flow, scope->step, STEP_PIVOT))
	{
		const Step *pivot = lfirst(cell);
		const Shape *found = scope->plan->found_columns[pivot->number];

		if (found == NULL)
			continue;
		errdetail("Step \"%s\" makes columns only for the keys that its rows have. It gave (%s).",
				  pivot->name, shape_list_names(found));
		errhint(
			"To have a key's column even without rows, list the keys in the pivot's \"names\".");
	}
}

/* Say where text comes from that the caller may have taken for numbers or dates. */
static void
explain_text(const Scope *scope)
{
	ListCell *cell;

	if (fragments_contain(&scope->step->fragments, "param("))
		errdetail("etl.param gives text, which a cast turns into another type.");
	foreach(cell, flow_steps_upstream(scope->plan->flow, scope->step, STEP_FILES))
	{
		const Step *files = lfirst(cell);

		if (!option_is_set(files->options, "columns") &&
			!option_is_set(files->options, "other_type"))
			errdetail("Step \"%s\" gives no types in \"columns\", so it reads text.", files->name);
	}
}

static void
analysis_error_context(void *arg)
{
	const Scope *scope = arg;

	if (scope->step != NULL && scope->ninputs > 0 && geterrcode() == ERRCODE_UNDEFINED_COLUMN)
		explain_missing_column(scope);
	if (scope->step != NULL && geterrcode() == ERRCODE_UNDEFINED_FUNCTION)
		explain_text(scope);
	fragments_error_position(scope_fragments(scope));
}

static ParseState *
begin_analysis(Scope *scope, ErrorContextCallback *context)
{
	ParseState *pstate = make_parsestate(NULL);

	pstate->p_sourcetext = fragments_blank_text(scope_fragments(scope));
	pstate->p_pre_columnref_hook = intercept_reference;
	pstate->p_post_columnref_hook = resolve_reference;
	pstate->p_ref_hook_state = scope;
	pstate->p_queryEnv = create_queryEnv();
	Assert(scope->ninputs <= MAX_INPUTS);
	for (int i = 0; i < scope->ninputs; i++)
	{
		if (scope->inputs[i]->table == NULL)
			register_ENR(pstate->p_queryEnv,
						 placeholder_relation(scope->inputs[i]->shape, placeholder_names[i]));
	}
	*context = (ErrorContextCallback){error_context_stack, analysis_error_context, scope};
	error_context_stack = context;
	return pstate;
}

static bool
locks_rows(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return ((Query *) node)->rowMarks != NIL ||
			   query_tree_walker((Query *) node, locks_rows, NULL, 0);
	return expression_tree_walker(node, locks_rows, NULL);
}

static Query *
end_analysis(const Scope *scope, ParseState *pstate, Query *query,
			 const ErrorContextCallback *context)
{
	if (query->hasModifyingCTE || locks_rows((Node *) query, NULL))
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("a query in a flow may only read"),
				 errhint("Change or lock the rows in a statement of their own.")));
	scope->plan->ncolumns += list_length(query->targetList);
	if (scope->plan->ncolumns > MAX_ANALYZED_COLUMNS)
		ereport(
			ERROR,
			(errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			 errmsg("a flow can have at most %d columns in all its steps together",
					MAX_ANALYZED_COLUMNS),
			 errhint("Leave out the columns that are not needed with an early etl.step_select.")));
	query = bind_parameters(query, scope->plan->run->params);
	error_context_stack = context->previous;
	free_parsestate(pstate);
	return query;
}

Query *
scope_analyze(Scope *scope, SelectStmt *select)
{
	ErrorContextCallback context;
	ParseState *pstate = begin_analysis(scope, &context);

	return end_analysis(scope, pstate, transformStmt(pstate, (Node *) copyObject(select)),
						&context);
}

/* Whoever takes the targets apart would not find these. */
static void
refuse_aggregates_in_windows(ParseState *pstate, const List *targets)
{
	ListCell *cell;

	foreach(cell, targets)
	{
		const TargetEntry *target = lfirst(cell);

		if (target->ressortgroupref != 0 && contain_aggs_of_level((Node *) target->expr, 0))
			ereport(ERROR,
					(errcode(ERRCODE_GROUPING_ERROR),
					 errmsg("a window here cannot be ordered or partitioned by an aggregate"),
					 errhint("Aggregate the rows first, in the source or with etl.step_group."),
					 parser_errposition(pstate, locate_agg_of_level((Node *) target->expr, 0))));
	}
}

/* "SELECT targets FROM input", with aggregates allowed beside plain columns. */
Query *
scope_analyze_ungrouped(Scope *scope, List *targets)
{
	ErrorContextCallback context;
	ParseState *pstate = begin_analysis(scope, &context);
	Query *query = makeNode(Query);

	transformFromClause(pstate, list_make1(scope_from(scope, 0)));
	query->commandType = CMD_SELECT;
	query->canSetTag = true;
	query->targetList = transformTargetList(pstate, copyObject(targets), EXPR_KIND_SELECT_TARGET);
	query->windowClause =
		transformWindowDefinitions(pstate, pstate->p_windowdefs, &query->targetList);
	refuse_aggregates_in_windows(pstate, query->targetList);
	resolveTargetListUnknowns(pstate, query->targetList);
	query->rtable = pstate->p_rtable;
	compat_copy_permissions(query, pstate);
	query->jointree = makeFromExpr(pstate->p_joinlist, NULL);
	query->hasSubLinks = pstate->p_hasSubLinks;
	query->hasWindowFuncs = pstate->p_hasWindowFuncs;
	query->hasTargetSRFs = pstate->p_hasTargetSRFs;
	assign_query_collations(pstate, query);
	return end_analysis(scope, pstate, query, &context);
}

/* NO_COLUMN for a system column, a whole row or anything but an input's column. */
int
scope_column_of_var(const Scope *scope, const Var *var)
{
	const Rowset *input;
	const char *name;

	if (!IsA(var, Var) || var->varno > scope->ninputs || var->varattno <= 0)
		return NO_COLUMN;
	input = scope->inputs[var->varno - 1];
	if (input->table == NULL)
		return var->varattno - 1;

	/* Dropped columns make a table's numbers differ from its shape's. */
	name = get_attname(input->table_oid, var->varattno, false);
	if (var->varattno <= input->shape->ncolumns &&
		strcmp(input->shape->columns[var->varattno - 1].name, name) == 0)
		return var->varattno - 1;
	return shape_find_exact(input->shape, name);
}

/* The input's visible columns that none of these analyzed targets reads. */
List *
scope_targets_unread(const Scope *scope, List *targets)
{
	const Shape *shape = scope->inputs[0]->shape;
	Bitmapset *columns = NULL;
	List *unread = NIL;
	ListCell *cell;

	foreach(cell, pull_vars_of_level((Node *) targets, 0))
	{
		int column = scope_column_of_var(scope, lfirst(cell));

		if (column != NO_COLUMN)
			columns = bms_add_member(columns, column);
	}
	for (int i = 0; i < shape->ncolumns; i++)
	{
		if (!shape->columns[i].hidden && !bms_is_member(i, columns))
			unread = lappend(unread, scope_target(scope, 0, i));
	}
	return unread;
}

/* Does an earlier target show this hidden one's value, under its name? */
static bool
is_also_visible(const Query *query, const TargetEntry *hidden, const char *name)
{
	for (int i = 0; i < hidden->resno - 1; i++)
	{
		const TargetEntry *other = list_nth(query->targetList, i);

		if (strcmp(other->resname, name) == 0 && equal(other->expr, hidden->expr))
			return true;
	}
	return false;
}

/* A column that passes through under its own name keeps its qualifiers. */
Shape *
scope_result_shape(const Scope *scope, Query *query)
{
	Shape *shape = shape_create();
	ListCell *cell;

	foreach(cell, query->targetList)
	{
		const TargetEntry *target = lfirst(cell);
		Node *value = compat_ungroup(query, (Node *) target->expr);
		int origin = query->setOperations ? NO_COLUMN : scope_column_of_var(scope, (Var *) value);
		bool hidden;
		Column *column;

		if (target->resjunk)
			continue;
		hidden = strspn(target->resname, " ") >= HIDDEN_PADDING;
		column =
			shape_add_expression(shape, target->resname + (hidden ? HIDDEN_PADDING : 0), value);
		column->hidden = hidden;
		column->untyped = IsA(value, Const) && column->type == TEXTOID;
		if (origin != NO_COLUMN)
		{
			const Column *source =
				&scope->inputs[((Var *) value)->varno - 1]->shape->columns[origin];

			column->untyped = source->untyped;
			column->is_origin = hidden && source->is_origin;
			if (strcmp(source->name, column->name) == 0 &&
				!(hidden && is_also_visible(query, target, column->name)))
			{
				column->qualifiers = source->qualifiers;
				column->comment = source->comment;
			}
		}
	}
	return shape;
}
