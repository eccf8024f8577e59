// Package faults breaks things under running nodes, and checks waggle's promise
// on what publishers and receivers saw. docs/guarantees.md lists the scenarios.
//
// Beside the rig's variables, two steer it:
//
//	WAGGLE_TEST_SEED  repeats a run's choices; the operating system's timing still differs
//	WAGGLE_TEST_LONG  makes a long run: how long the random mix lasts, such as 10m
//
// The scenarios need Linux. The checker's own tests run anywhere.
package faults
