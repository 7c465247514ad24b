/*
 * aggregate_scan.h
 *		The plan node that does a GROUP BY with a pivot aggregate in a grid.
 */
#ifndef ETL_AGGREGATE_SCAN_H
#define ETL_AGGREGATE_SCAN_H

#include "nodes/extensible.h"

/* custom_scan_tlist holds the group keys and then the Aggrefs, and custom_private these: */
enum
{
	AGGREGATE_GRID,	   /* its description */
	AGGREGATE_COLUMNS, /* the positions of its input in the child's rows; NIL above a Gather */
	AGGREGATE_STATES   /* for each Aggref, its index in a cell */
};

extern const CustomScanMethods aggregate_scan_methods;

/* aggregate_path.c */
extern void aggregate_scan_register(void);

#endif /* ETL_AGGREGATE_SCAN_H */
