/*
 * row_preparer.h
 *		Completing and checking a row as INSERT does, short of storing it.
 */
#ifndef ETL_ROW_PREPARER_H
#define ETL_ROW_PREPARER_H

#include "nodes/execnodes.h"
#include "utils/hsearch.h"
#include "utils/resowner.h"

#include "core/batch.h"
#include "output/tuple_former.h"

/* A table that stores rows: the target, or one of its partitions. */
typedef struct Leaf
{
	Oid table; /* the hash key */
	ResultRelInfo *info;
	AttrMap *from_root; /* NULL if it has the target's layout */
	TupleFormer *former;
	TupleTableSlot *values; /* for a row that has to be changed */
	TupleTableSlot *stored; /* for a tuple that has been inserted */
	bool computes_columns;
	bool has_constraints;
	bool has_followers; /* indexes or triggers */
	List *arbiters;		/* the unique indexes that can be asked before a row is stored */

	int first_queued; /* while storing, its rows are chained */
	struct Leaf *next_used;
} Leaf;

typedef struct RowPreparer
{
	ModifyTableState *insert;
	EState *estate;
	const List *tables;
	MemoryContext memory;
	ResourceOwner owner;
	bool can_fail;

	/* Each of the target's attributes is an input column, or else computed. */
	int *sources;
	ExprState **defaults;
	bool is_complete; /* the input has every attribute, in order */
	TupleTableSlot *assembled;

	HTAB *leaves;
	Leaf *last_leaf;
} RowPreparer;

extern RowPreparer *row_preparer_create(ModifyTableState *insert, const List *tables);
extern TupleTableSlot *row_prepare(RowPreparer *preparer, const Row *row, Leaf **result);
extern bool row_conflicts(RowPreparer *preparer, Leaf *leaf, HeapTuple tuple);

/* Does every row go to last_leaf just as it is? */
static inline bool
row_preparer_is_idle(const RowPreparer *preparer)
{
	return preparer->is_complete && !preparer->can_fail;
}

#endif /* ETL_ROW_PREPARER_H */
