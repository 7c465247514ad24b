/*
 * ahead_shared.h
 *		What a backend that loads files shares with its worker.
 */
#ifndef ETL_AHEAD_SHARED_H
#define ETL_AHEAD_SHARED_H

#include "pgtime.h"
#include "port/atomics.h"
#include "storage/condition_variable.h"

#include "files/values.h"

#define AHEAD_BLOCKS	   8
#define AHEAD_TEXT_BYTES   (64 * 1024)
#define AHEAD_RESULT_BYTES (6 * AHEAD_TEXT_BYTES)

/* The worker owns a block while it is busy, and the backend while it is idle or done. */
typedef enum BlockState
{
	BLOCK_IDLE,
	BLOCK_OFFERED,
	BLOCK_BUSY,
	BLOCK_DONE
} BlockState;

/* One record's result.  Its null flags follow the values, and then what these point to. */
typedef struct Converted
{
	int32 size;	  /* up to the next one; 0 marks the end */
	int32 start;  /* in the block's text */
	int32 length; /* with the line end */
	int32 nlines; /* 0 if the record is left to the backend */
	Datum values[FLEXIBLE_ARRAY_MEMBER];
} Converted;

/* Whole lines of one file.  The first need not start a record. */
typedef struct Block
{
	pg_atomic_uint32 state;
	Dialect dialect; /* its pointers are the worker's to set */
	char delimiter[MAX_DELIMITER_BYTES + 1];
	int nfields;
	int columns[MAX_FILE_COLUMNS + 1]; /* as in Binding */
	int length;
	char text[AHEAD_TEXT_BYTES + TOKENIZER_SLACK];
	int64 results[AHEAD_RESULT_BYTES / sizeof(int64)];
} Block;

typedef struct AheadShared
{
	ConditionVariable changed;
	pg_atomic_uint32 has_ended;
	uintptr_t backend_address; /* of this struct; results point into the backend's mapping */

	int encoding;
	char time_zone[TZ_STRLEN_MAX + 1];
	char quote;
	int widths[MAX_FILE_COLUMNS];
	int ncolumns; /* of a row; the first "nconverters" come from fields */
	int nconverters;
	int nmarkers;
	Block blocks[AHEAD_BLOCKS];

	/* Only their fast paths can be used.  The null markers follow, one string after another. */
	FieldConverter converters[FLEXIBLE_ARRAY_MEMBER];
} AheadShared;

extern PGDLLEXPORT void etl_ahead_main(Datum segment_handle);

static inline bool *
converted_nulls(Converted *converted, int ncolumns)
{
	return (bool *) (converted->values + ncolumns);
}

static inline bool
block_change_state(Block *block, uint32 from, BlockState to)
{
	return pg_atomic_compare_exchange_u32(&block->state, &from, to);
}

#endif /* ETL_AHEAD_SHARED_H */
