import java.util.*;

/** Hashing, allocation, sorting and virtual calls: code that the JIT compiler takes over. */
public class Words {
	public static void main(String[] arguments) {
		Random random = new Random(1);
		long sum = 0;
		for (int round = 0; round < 30; round++) {
			Map<String, Integer> counts = new HashMap<>();
			for (int i = 0; i < 500_000; i++)
				counts.merge("w" + random.nextInt(20_000), 1, Integer::sum);
			List<String> words = new ArrayList<>(counts.keySet());
			Collections.sort(words);
			sum += counts.get(words.get(0));
		}
		System.out.println(sum);
	}
}
