/*
 * table.c
 *		Finding a table that a caller names, and looking at its definition.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/relation.h"
#include "catalog/namespace.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "core/table.h"

/* Lock the table as INSERT does.  InvalidOid if there is none. */
Oid
table_find(const RangeVar *name)
{
	return RangeVarGetRelid(name, RowExclusiveLock, true);
}

/* The table must be locked. */
Shape *
table_shape(Oid table)
{
	Relation relation = relation_open(table, NoLock);
	Shape *shape = shape_from_descriptor(RelationGetDescr(relation));

	relation_close(relation, NoLock);
	return shape;
}

char *
table_sql_name(Oid table)
{
	const char *name = get_rel_name(table);

	/* A lock does not stop this transaction's own triggers and functions. */
	if (name == NULL)
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_TABLE),
						errmsg("a table was dropped while the flow was using it")));
	return quote_qualified_identifier(get_namespace_name_or_temp(get_rel_namespace(table)), name);
}

static bool
index_covers_only(Relation index, Relation table, const Shape *shape, const List *columns)
{
	const FormData_pg_index *form = index->rd_index;

	if (!form->indisunique || !form->indimmediate || !form->indisvalid ||
		RelationGetIndexPredicate(index) != NIL)
		return false;
	for (int i = 0; i < form->indnkeyatts; i++)
	{
		AttrNumber attribute = form->indkey.values[i];
		int column =
			attribute > 0
				? shape_find_exact(shape, get_attname(RelationGetRelid(table), attribute, false))
				: NO_COLUMN;

		if (!list_member_int(columns, column) ||
			index->rd_indcollation[i] != shape->columns[column].collation ||
			index->rd_opfamily[i] !=
				lookup_type_cache(shape->columns[column].type, TYPECACHE_BTREE_OPFAMILY)->btree_opf)
			return false;
	}
	return true;
}

/*
 * An index which proves that no two rows of the locked table agree in these
 * columns of the shape, or InvalidOid.
 */
Oid
table_unique_index(Oid table, const Shape *shape, const List *columns)
{
	Relation relation = relation_open(table, NoLock);
	bool has_children =
		relation->rd_rel->relhassubclass && relation->rd_rel->relkind != RELKIND_PARTITIONED_TABLE;
	Oid found = InvalidOid;
	ListCell *cell;

	foreach(cell, has_children ? NIL : RelationGetIndexList(relation))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);

		if (index_covers_only(index, relation, shape, columns))
			found = lfirst_oid(cell);
		index_close(index, NoLock);
	}
	relation_close(relation, NoLock);
	return found;
}
