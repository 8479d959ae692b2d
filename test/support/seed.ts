import fc from "fast-check";

// A fixed seed keeps runs repeatable; FAIRLEAD_TEST_SEED explores others.
fc.configureGlobal({ seed: Number(process.env.FAIRLEAD_TEST_SEED ?? 20261225) });
