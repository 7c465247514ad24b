/*
 * table_ddl.c
 *		Creating and widening tables.
 *
 * Definitions go through ordinary DDL, so that rights, event triggers and
 * default privileges apply.  Every name in that DDL is quoted and qualified.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "core/execute.h"
#include "core/names.h"
#include "core/table.h"
#include "core/table_ddl.h"
#include "core/table_lock.h"

/* "name type [COLLATE collation]" */
char *
column_definition_sql(const Column *column)
{
	char *sql = psprintf("%s %s", quote_identifier(column->name),
						 format_type_with_typemod(column->type, column->typmod));

	if (OidIsValid(column->collation) && column->collation != get_typcollation(column->type))
		sql = psprintf("%s COLLATE %s", sql, generate_collation_name(column->collation));
	return sql;
}

static void
comment_on_columns(Oid table, const Shape *shape)
{
	for (int i = 0; i < shape->ncolumns; i++)
	{
		const Column *column = &shape->columns[i];

		if (column->comment != NULL)
			execute_sql(psprintf("COMMENT ON COLUMN %s.%s IS %s", table_sql_name(table),
								 quote_identifier(column->name),
								 quote_literal_cstr(column->comment)));
	}
}

static Oid
create_table(Oid schema, const char *name, const Shape *shape, const List *primary_key)
{
	List *elements = NIL;
	List *key_columns = NIL;
	ListCell *cell;
	Oid table;

	for (int i = 0; i < shape->ncolumns; i++)
		elements = lappend(elements, column_definition_sql(&shape->columns[i]));
	foreach(cell, primary_key)
		key_columns = lappend(key_columns, pstrdup(quote_identifier(lfirst(cell))));
	if (key_columns != NIL)
		elements = lappend(elements, psprintf("PRIMARY KEY (%s)", names_join(key_columns, ", ")));

	execute_sql(psprintf("CREATE TABLE %s (%s)",
						 quote_qualified_identifier(get_namespace_name_or_temp(schema), name),
						 names_join(elements, ", ")));
	table = get_relname_relid(name, schema);
	comment_on_columns(table, shape);
	return table;
}

/*
 * The table, locked as for INSERT; made from the shape if it is missing.  Of
 * two transactions that both miss it, the second waits and uses the first's.
 */
Oid
table_find_or_create(const RangeVar *name, const Shape *shape, const List *primary_key,
					 bool *created)
{
	Oid table = table_find(name);
	Oid schema;

	*created = false;
	if (OidIsValid(table))
		return table;

	schema = RangeVarGetCreationNamespace(name);
	table_lock_name(schema, name->relname);
	table = table_find(name);
	if (OidIsValid(table))
		return table;

	*created = true;
	return create_table(schema, name->relname, shape, primary_key);
}

static Shape *
missing_columns(Oid table, const Shape *shape)
{
	const int *match = shape_match(shape, table_shape(table));
	Shape *missing = shape_create();

	for (int i = 0; i < shape->ncolumns; i++)
	{
		if (match[i] == NO_COLUMN)
			shape_add_copy(missing, &shape->columns[i]);
	}
	return missing;
}

/* Add the shape's columns that the table lacks, and return how many. */
int
table_add_missing_columns(Oid table, const Shape *shape)
{
	Shape *missing = missing_columns(table, shape);
	List *commands = NIL;

	if (missing->ncolumns == 0)
		return 0;
	for (int i = 0; i < missing->ncolumns; i++)
		commands = lappend(commands,
						   psprintf("ADD COLUMN %s", column_definition_sql(&missing->columns[i])));
	execute_sql(psprintf("ALTER TABLE %s %s", table_sql_name(table), names_join(commands, ", ")));
	comment_on_columns(table, missing);
	return missing->ncolumns;
}
