/*
 * trial.h
 *		Finding the rows that cannot be stored, by trying to store them.
 */
#ifndef ETL_TRIAL_H
#define ETL_TRIAL_H

#include "core/rejects.h"

#define NO_SUSPECT (-1)

typedef struct Trial Trial;
struct Trial
{
	/* Store the rows; called in a subtransaction.  It may name a suspect before failing. */
	void (*write)(Trial *self, int first, int count);
	void (*reject)(Trial *self, int row, const Fault *fault);
	Run *run;

	/* Whether storing the row now is likely to fail; or NULL while that cannot be told. */
	bool (*foresees_fault)(Trial *self, int row);

	int suspect;

	/* What has been learnt of how often rows fail.  Start with zeros. */
	double rows_seen;
	double faults_seen;
};

extern int trial_write_rows(Trial *trial, int nrows);

#endif /* ETL_TRIAL_H */
