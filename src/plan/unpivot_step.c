/*
 * unpivot_step.c
 *		Planning an unpivot: the types of its names and values, and its operator.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "core/convert.h"
#include "plan/unpivot_groups.h"

static void
strip_domain(Column *column)
{
	column->type = getBaseTypeAndTypmod(column->type, &column->typmod);
}

/* As in UNION, any other collation beats the default. */
static void
widen(Column *widest, const Column *column, const char *hint)
{
	Oid type = widen_types(widest, column, hint);

	if (widest->type != column->type || widest->typmod != column->typmod)
		widest->typmod = -1;
	if (!type_is_collatable(type))
		widest->collation = InvalidOid;
	else if (!OidIsValid(widest->collation) || widest->collation == DEFAULT_COLLATION_OID)
		widest->collation =
			OidIsValid(column->collation) ? column->collation : DEFAULT_COLLATION_OID;
	widest->type = type;
}

static bool
is_quoted_literal(const Node *value)
{
	return IsA(value, A_Const) && IsA(&((const A_Const *) value)->val, String);
}

/* The given type, or the one that UNION would give the value's columns. */
static Column
value_column(const Unpivoting *unpivot, int value, const Shape *projected, int nkept)
{
	Column result = unpivot->arguments->values_to->columns[value];
	const char *hint = psprintf("Give the type in values_to, as in values_to => '%s text'.",
								quote_identifier(result.name));
	Column widest = {.type = InvalidOid};
	bool adds_nulls = unpivot->arguments->nulls == UNPIVOT_NULLS_ONE;
	bool has_literal = false;
	ListCell *cell;

	if (OidIsValid(result.type))
		return result;
	foreach(cell, unpivot->groups)
	{
		const Column *column =
			&projected->columns[nkept + foreach_current_index(cell) * unpivot->nvalues + value];
		const ResTarget *target = ((ColumnGroup *) lfirst(cell))->values[value];

		if (target == NULL)
			adds_nulls = true;
		else if (is_quoted_literal(target->val))
			has_literal = true;
		else if (!OidIsValid(widest.type))
			widest = *column;
		else
			widen(&widest, column, hint);
	}
	if (has_literal && !OidIsValid(widest.type))
		return (Column){result.name, TEXTOID, -1, DEFAULT_COLLATION_OID};
	if (!OidIsValid(widest.type))
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("no column fills \"%s\" of values_to", result.name),
						errhint("Write groups such as (q1_sales, q1_units) AS q1 in columns.")));
	if (adds_nulls || has_literal)
		strip_domain(&widest);
	return (Column){result.name, widest.type, has_literal ? -1 : widest.typmod, widest.collation};
}

/* A label becomes a value as a literal does. */
static void
convert_labels(const Unpivoting *unpivot, const Column *columns, UnpivotLayout *layout)
{
	Locus *locus = &unpivot->scope->plan->run->locus;
	ListCell *cell;

	layout->names = palloc_array(Datum, (Size) layout->ngroups * layout->nnames);
	layout->name_nulls = palloc_array(bool, (Size) layout->ngroups * layout->nnames);
	foreach(cell, layout->nnames > 0 ? unpivot->groups : NIL)
	{
		const List *labels = ((ColumnGroup *) lfirst(cell))->labels;

		if (list_length(labels) != layout->nnames)
			ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
							errmsg_plural("names_to has %d name, but each column gives %d",
										  "names_to has %d names, but each column gives %d",
										  layout->nnames, layout->nnames, list_length(labels)),
							errhint("Write a pattern with one capture for each name.")));
		for (int i = 0; i < layout->nnames; i++)
		{
			int position = foreach_current_index(cell) * layout->nnames + i;
			char *label = list_nth(labels, i);
			Oid input;
			Oid parameter;

			locus->column = columns[i].name;
			locus->value = label;
			getTypeInputInfo(columns[i].type, &input, &parameter);
			layout->names[position] =
				OidInputFunctionCall(input, label, parameter, columns[i].typmod);
			layout->name_nulls[position] = label == NULL;
		}
	}
	locus->column = locus->value = NULL;
}

static Shape *
output_shape(const Unpivoting *unpivot, const Shape *projected, int nkept)
{
	const UnpivotArguments *arguments = unpivot->arguments;
	Shape *shape = shape_create();

	for (int i = 0; i < nkept; i++)
		shape_add_copy(shape, &projected->columns[i]);
	for (int i = 0; i < unpivot->nnames; i++)
	{
		const Column *name = &arguments->names_to->columns[i];

		if (OidIsValid(name->type))
			shape_add_copy(shape, name);
		else
			shape_add(shape, name->name, TEXTOID, -1, DEFAULT_COLLATION_OID);
	}
	for (int i = 0; i < unpivot->nvalues; i++)
	{
		Column value = value_column(unpivot, i, projected, nkept);

		shape_add_copy(shape, &value);
	}
	if (arguments->index_to != NULL)
	{
		const Column *index = arguments->index_to->columns;

		if (OidIsValid(index->type) && index->type != INT4OID)
			ereport(ERROR, (errcode(ERRCODE_DATATYPE_MISMATCH),
							errmsg("index_to is always of type integer")));
		shape_add(shape, index->name, INT4OID, -1, InvalidOid);
	}
	for (int i = nkept; i < shape->ncolumns; i++)
	{
		if (shape_find_exact(shape, shape->columns[i].name) != i)
			ereport(ERROR, (errcode(ERRCODE_DUPLICATE_COLUMN),
							errmsg("the unpivot would have two columns named \"%s\"",
								   shape->columns[i].name),
							errhint("Choose another name in names_to, values_to or index_to.")));
	}
	return shape;
}

/* Convert each group's columns to the value columns' types. */
static Rowset *
convert_values(const Unpivoting *unpivot, Rowset *rows, const Shape *output, int nkept)
{
	FlowPlan *plan = unpivot->scope->plan;
	Locus *locus = &plan->run->locus;
	Shape *converted = shape_create();

	for (int i = 0; i < nkept; i++)
		shape_add_copy(converted, &rows->shape->columns[i]);
	for (int i = nkept; i < rows->shape->ncolumns; i++)
	{
		Column *column = &rows->shape->columns[i];
		const Column *value =
			&output->columns[nkept + unpivot->nnames + (i - nkept) % unpivot->nvalues];

		/* A type that cannot convert is refused here, where both columns can be named. */
		locus->column = column->name;
		(void) convert_expression((Expr *) column_var(rows->shape, i), value, true);
		shape_add_copy(converted, value)->name = column->name;

		/* Asking for a type is asking to read text as that type. */
		column->untyped = true;
	}
	locus->column = NULL;
	return rowset_convert(plan, report_of(plan, unpivot->scope->step), rows, converted, NULL);
}

/*
 * A domain that the caller asks for must see the NULLs that the unpivot adds,
 * and none that it skips.  So the operator works with the base type.
 */
static Shape *
without_given_domains(const Unpivoting *unpivot, const Shape *output, int nkept)
{
	Shape *shape = shape_create();

	for (int i = 0; i < output->ncolumns; i++)
	{
		Column *column = shape_add_copy(shape, &output->columns[i]);
		int value = i - nkept - unpivot->nnames;

		if (i >= nkept && value < unpivot->nvalues &&
			(value < 0 || OidIsValid(unpivot->arguments->values_to->columns[value].type)))
			strip_domain(column);
	}
	return shape;
}

Rowset *
plan_unpivot(FlowPlan *plan, const Step *step, Rowset *rows)
{
	Unpivoting unpivot = unpivot_choose_groups(plan, step, rows);
	UnpivotLayout layout = {.nnames = unpivot.nnames,
							.nvalues = unpivot.nvalues,
							.has_index = step->unpivot.index_to != NULL,
							.nulls = step->unpivot.nulls};
	Consumer **outlet;
	Shape *output;
	Shape *unchecked;

	rows = scope_run_select(
		unpivot.scope,
		scope_select(unpivot.scope,
					 list_concat_copy(unpivot.kept, unpivot_group_targets(&unpivot, true))));
	layout.ngroups = list_length(unpivot.groups);
	layout.nkept = rows->shape->ncolumns - layout.ngroups * layout.nvalues;
	if (layout.nkept != list_length(unpivot.kept))
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("an unpivot cannot expand a composite value with .*"),
						errhint("Expand it in the source, or with etl.step_select.")));

	output = output_shape(&unpivot, rows->shape, layout.nkept);
	convert_labels(&unpivot, output->columns + layout.nkept, &layout);
	layout.checks = palloc0(sizeof(StepReport));
	layout.checks->step = report_of(plan, step)->step;
	unchecked = without_given_domains(&unpivot, output, layout.nkept);
	rows = convert_values(&unpivot, rows, unchecked, layout.nkept);
	rowset_feed(plan, rows, unpivot_create(report_of(plan, step), &layout, &outlet));
	return rowset_convert(plan, layout.checks, rowset_of_outlet(unchecked, outlet), output, NULL);
}
