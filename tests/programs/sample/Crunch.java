/* Spends a second in a compiled method, under callers that stay interpreted. */
public class Crunch {
	static long sink;

	static long mix(long value) {
		for (int i = 0; i < 200000; i++)
			value = value * 6364136223846793005L + (value >>> 29);
		return value;
	}

	static void drive() {
		for (long end = System.nanoTime() + 1000000000L; System.nanoTime() < end;)
			sink = mix(sink + 1);
	}

	public static void main(String[] arguments) {
		drive();
	}
}
