/*
 * cell.h
 *		The running state of a pivot cell's aggregates.
 *
 * A cell is a few words, all zero until its first row, so an array of cells
 * needs no set-up.  Any two cells of one layout can be merged, which is what
 * spilling and parallel workers rest on.
 *
 * Functions here keep values in the memory context that they are given, and
 * may leave garbage in the current one.
 */
#ifndef ETL_CELL_H
#define ETL_CELL_H

#include "fmgr.h"
#include "lib/stringinfo.h"
#include "utils/sortsupport.h"

#include "core/batch.h"
#include "pivot/datum_io.h"
#include "pivot/exact_sum.h"

/* The first five are in the order of reduction_names. */
typedef enum Reduction
{
	REDUCE_SUM,
	REDUCE_COUNT,
	REDUCE_MIN,
	REDUCE_MAX,
	REDUCE_AVG,
	REDUCE_ONE, /* a second row is a conflict */
	REDUCE_SAME /* a row with another value is a conflict */
} Reduction;

typedef struct Aggregate
{
	Reduction reduction;
	int argument; /* an input column; NO_COLUMN counts rows */
	Oid type;	  /* the argument's, or its base type where that decides */
	Oid collation;
	Oid result_type;

	int state; /* its kind */
	int offset;
	int16 length;
	bool by_value;
	PGFunction add; /* for sums that are not exact sums */
	SortSupportData order;
	struct GroupCommon
		*groups; /* if set, the state is a group of cells, and nothing else applies */
} Aggregate;

typedef struct CellLayout
{
	int naggregates;
	Aggregate *aggregates;
	int size;			/* a multiple of a word */
	bool is_single_sum; /* the usual case, which has shortcuts */
} CellLayout;

#define NO_CONFLICT (-1)

extern bool reduction_by_name(const char *name, Reduction *reduction);
extern Oid reduction_result_type(Reduction reduction, Oid type);
extern int cell_layout_add(CellLayout *layout, Reduction reduction, int argument, Oid type,
						   Oid collation);
extern int cell_layout_add_groups(CellLayout *layout, struct GroupCommon *groups);

extern int cells_add(const Aggregate *aggregate, char *const *cells, const Batch *batch,
					 MemoryContext memory);
extern int cell_merge_any(const CellLayout *layout, char *cell, const char *other,
						  MemoryContext memory);
extern bool cell_has_pointer(const CellLayout *layout, const char *cell);
extern void cell_write_any(const CellLayout *layout, const char *cell, StringInfo out);
extern void cell_read_any(const CellLayout *layout, char **cursor, char *cell);
extern Datum cell_result(const Aggregate *aggregate, const char *cell, bool *isnull);
extern void cells_results(const Aggregate *aggregate, const char *cells, int stride,
						  const Batch *batch, int column);

static inline bool
cell_is_empty(const CellLayout *layout, const char *cell)
{
	for (int i = 0; i < layout->size; i += sizeof(int64))
	{
		if (*(const int64 *) (cell + i) != 0)
			return false;
	}
	return true;
}

/* Returns the index of an aggregate that conflicts, or NO_CONFLICT. */
static inline int
cell_merge(const CellLayout *layout, char *cell, const char *other, MemoryContext memory)
{
	if (!layout->is_single_sum)
		return cell_merge_any(layout, cell, other, memory);
	exact_sum_merge((ExactSum *) cell, *(const ExactSum *) other, memory);
	return NO_CONFLICT;
}

/* The cell's words, then whatever they point to. */
static inline void
cell_write(const CellLayout *layout, const char *cell, StringInfo out)
{
	if (layout->is_single_sum && exact_sum_is_packed(*(const ExactSum *) cell))
		bytes_write(out, cell, sizeof(ExactSum));
	else
		cell_write_any(layout, cell, out);
}

/* What the cell points to is made in the current memory context. */
static inline void
cell_read(const CellLayout *layout, char **cursor, char *cell)
{
	memcpy(cell, *cursor, sizeof(ExactSum));
	if (layout->is_single_sum && exact_sum_is_packed(*(ExactSum *) cell))
		*cursor += sizeof(ExactSum);
	else
		cell_read_any(layout, cursor, cell);
}

#endif /* ETL_CELL_H */
