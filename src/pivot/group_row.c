/*
 * group_row.c
 *		A group's cells as the row that etl.pivot_agg returns.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "core/convert.h"
#include "core/names.h"
#include "pivot/group_result.h"
#include "pivot/label.h"

/* The row type that etl.pivot_agg fills. */
typedef struct RowType
{
	const GroupCommon *common;
	MemoryContext memory;
	TypeCacheEntry *type;
	uint64 version; /* of the type's definition, which ALTER TYPE changes */
	TupleDesc descriptor;
	Shape *shape;
	int *attributes; /* for each column, since dropped ones leave gaps */
	Converter *converters;
	List *key_columns; /* for each key seen so far */
} RowType;

static RowType *
prepare_row_type(Oid type, const GroupCommon *common, MemoryContext memory)
{
	MemoryContext caller = MemoryContextSwitchTo(memory);
	RowType *row = palloc0(sizeof(RowType));

	if (get_typtype(type) != TYPTYPE_COMPOSITE)
		ereport(ERROR,
				(errcode(ERRCODE_DATATYPE_MISMATCH),
				 errmsg("the first argument of etl.pivot_agg must be of a named row type"),
				 errhint("Create a type with a column for each key, and pass NULL::that_type.")));
	row->common = common;
	row->memory = memory;
	row->descriptor = lookup_rowtype_tupdesc_copy(type, -1);
	row->type = lookup_type_cache(type, TYPECACHE_TUPDESC);
	row->version = row->type->tupDesc_identifier;
	row->shape = shape_from_descriptor(row->descriptor);
	row->attributes = palloc_array(int, row->shape->ncolumns);
	row->converters = palloc_array(Converter, row->shape->ncolumns);
	for (int attribute = 0, column = 0; attribute < row->descriptor->natts; attribute++)
	{
		if (TupleDescAttr(row->descriptor, attribute)->attisdropped)
			continue;
		row->attributes[column] = attribute;
		row->converters[column] =
			converter_create(common->layout.aggregates->result_type, &row->shape->columns[column]);
		column++;
	}
	MemoryContextSwitchTo(caller);
	return row;
}

static int
column_of_key(RowType *row, int key)
{
	const NameKey *keys = row->common->names->keys;

	while (list_length(row->key_columns) <= key)
	{
		int column =
			shape_find(row->shape, name_shorten(keys[list_length(row->key_columns)].label));
		MemoryContext caller = MemoryContextSwitchTo(row->memory);

		row->key_columns = lappend_int(row->key_columns, column);
		MemoryContextSwitchTo(caller);
	}
	if (list_nth_int(row->key_columns, key) == NO_COLUMN)
		ereport(ERROR,
				(errcode(ERRCODE_DATA_EXCEPTION),
				 errmsg("a pivot key has no column in type %s: %s",
						format_type_be(row->type->type_id), text_for_message(keys[key].label)),
				 errhint("Add the column, or leave the key's rows out with FILTER.")));
	return list_nth_int(row->key_columns, key);
}

static void
name_column(void *name)
{
	errcontext("etl.pivot_agg, column \"%s\"", *(const char **) name);
}

/* "entries" has one for each column, or NULL. */
static HeapTuple
form_row(const RowType *row, const GroupEntry **entries)
{
	static const LoneCell empty_cell;
	int natts = row->descriptor->natts;
	Datum *values = palloc_array(Datum, natts);
	bool *nulls = memset(palloc_array(bool, natts), true, natts);
	const char *name = NULL;
	ErrorContextCallback context = {error_context_stack, name_column, &name};

	error_context_stack = &context;
	for (int column = 0; column < row->shape->ncolumns; column++)
	{
		int attribute = row->attributes[column];
		const char *cell = entries[column] ? entries[column]->cell : (const char *) &empty_cell;
		Datum value;

		name = row->shape->columns[column].name;
		value = cell_result(row->common->layout.aggregates, cell, &nulls[attribute]);
		values[attribute] = converter_apply(&row->converters[column], value, &nulls[attribute]);
	}
	error_context_stack = context.previous;
	return heap_form_tuple(row->descriptor, values, nulls);
}

Datum
group_as_row(const CellGroup *group, Oid row_type, void **cache, MemoryContext memory)
{
	const NameTable *names = group->common->names;
	RowType *row = *cache;
	const GroupEntry **entries;

	if (row == NULL || row->common != group->common ||
		row->version != row->type->tupDesc_identifier)
		row = *cache = prepare_row_type(row_type, group->common, memory);

	entries = palloc0_array(const GroupEntry *, row->shape->ncolumns);
	for (int i = 0; i < group->capacity; i++)
	{
		const GroupEntry *entry = group_entry(group, i);
		int column;

		if (entry->number == 0)
			continue;
		column = column_of_key(row, entry->number - 1);
		if (entries[column] != NULL)
			report_label_clash(names->shape, &names->keys[entries[column]->number - 1].key,
							   &names->keys[entry->number - 1].key,
							   row->shape->columns[column].name);
		entries[column] = entry;
	}
	return HeapTupleGetDatum(form_row(row, entries));
}
