/*
 * cell_state.h
 *		The forms that an aggregate's state takes in a cell.
 */
#ifndef ETL_CELL_STATE_H
#define ETL_CELL_STATE_H

#include "pivot/exact_sum.h"

/* Those before STATE_EXACT_AVG take one word, and the others two. */
typedef enum StateKind
{
	STATE_COUNT,	 /* an int64 */
	STATE_EXACT_SUM, /* an ExactSum */
	STATE_NARROW,	 /* a Narrow */
	STATE_GROUP,	 /* a pointer to a CellGroup */
	STATE_EXACT_AVG, /* an ExactAverage */
	STATE_HELD		 /* a Held */
} StateKind;

typedef struct ExactAverage
{
	ExactSum sum;
	int64 count;
} ExactAverage;

/* One value: the only one, the least so far, or a sum that the server adds to. */
typedef struct Held
{
	Datum value;
	int64 count; /* of values taken in, or HELD_NULL */
} Held;

#define HELD_NULL (-1)

/* A Held in half the room, for a value of up to four bytes that is never added to. */
typedef struct Narrow
{
	int32 value;
	int32 count;
} Narrow;

#endif /* ETL_CELL_STATE_H */
