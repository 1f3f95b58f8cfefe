format: 1
questions:
  - name: why_em_climbs
    title: Why EM never lowers the likelihood
    points: 2
    question: >-
      Use the identity of `lower_bound` to show that an E step followed by an M step cannot lower the log
      likelihood. Say what each step does to each of the three terms.
    model_answer: >-
      The E step keeps the parameters, and so the log likelihood, and sets $q$ to the posterior. That makes
      the divergence 0, so the bound now equals the old log likelihood. The M step keeps $q$ and maximises
      the bound, which therefore does not fall. The new log likelihood is the new bound plus a divergence
      that is at least 0. So new likelihood $\geq$ new bound $\geq$ old bound $=$ old likelihood.
    rubric:
      - text: The E step makes the divergence 0, so that the bound touches the log likelihood
        points: 1
      - text: The M step does not lower the bound, and the new log likelihood is at least the new bound
        points: 1

  - name: penguin_components
    title: How many kinds of penguin?
    points: 3
    question: >-
      Without using `species`, how many components would you give the bill and flipper lengths in `complete`?
      Answer with a figure of your own and a few sentences, and say why the training likelihood cannot decide.
      For the figure, add a code cell below your answer, run it, and save the notebook. (In the script, give
      a table instead.)
    model_answer: >-
      Three. I fitted one to six components, keeping the best of several starts, and plotted the BIC against
      their number. It drops steeply as far as three and then rises, since a further component gains less
      than its six parameters cost. The training likelihood goes on rising, because a larger mixture can
      imitate a smaller one and spend the rest on noise, so it would always choose the largest.
    rubric:
      - text: A labelled figure, or in a script a table, compares several K by BIC or by held-out likelihood
        points: 1
      - text: Chooses the K that the figure supports, usually 3, and says how it does
        points: 1
      - text: Explains that the training likelihood always favours more components
        points: 1
