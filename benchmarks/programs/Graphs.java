import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Random;

/** Ordinary Java work: a graph search, a hash map and sorting. */
public class Graphs {
	static final int NODES = 200_000;

	static int search(int[][] edges, int start) {
		boolean[] seen = new boolean[NODES];
		ArrayDeque<Integer> queue = new ArrayDeque<>();
		int reached = 0;

		queue.add(start);
		while (!queue.isEmpty())
			for (int next : edges[queue.remove()])
				if (!seen[next]) {
					seen[next] = true;
					reached++;
					queue.add(next);
				}
		return reached;
	}

	static int tally(int[][] edges) {
		HashMap<Integer, Integer> degrees = new HashMap<>();

		for (int[] targets : edges)
			for (int target : targets)
				degrees.merge(target % 5000, 1, Integer::sum);
		return degrees.size();
	}

	public static void main(String[] arguments) {
		Random random = new Random(1);
		int[][] edges = new int[NODES][];
		long sum = 0;

		Arrays.setAll(edges, node -> random.ints(6, 0, NODES).toArray());
		for (int round = 0; round < 80; round++) {
			double[] values = random.doubles(NODES).toArray();

			Arrays.sort(values);
			sum += search(edges, round) + tally(edges) + (long)values[0];
		}
		System.out.println(sum);
	}
}
