"""What was sampled of the machine beside a trace: clocks, power, heat and waits for a core."""

BESIDE_A_REPORT = ".telemetry.csv"
