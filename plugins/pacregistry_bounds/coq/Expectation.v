(** Means under a finite law and under an i.i.d. sample: linearity, monotonicity and Markov's inequality. *)

From Coq Require Import Reals List Rlogic Lra Classical_Prop.
From PacBayes Require Import Validity.

Lemma mean_ext {A} (mu : law A) f g : (forall a, f a = g a) -> mean mu f = mean mu g.
Proof. intros same. induction mu as [|[w a] mu IH]; simpl; [|rewrite same, IH]; reflexivity. Qed.

Lemma mean_plus {A} (mu : law A) f g : mean mu (fun a => f a + g a) = mean mu f + mean mu g.
Proof. induction mu as [|[w a] mu IH]; simpl; [|rewrite IH]; ring. Qed.

Lemma mean_scale {A} (mu : law A) c f : mean mu (fun a => c * f a) = c * mean mu f.
Proof. induction mu as [|[w a] mu IH]; simpl; [|rewrite IH]; ring. Qed.

Lemma mean_const {A} (mu : law A) c : is_probability mu -> mean mu (fun _ => c) = c.
Proof.
  intros [_ total]. rewrite (mean_ext _ _ (fun _ => c * 1)) by (intros; ring).
  rewrite mean_scale, total. ring.
Qed.

Lemma mean_affine {A} (mu : law A) c e f : is_probability mu -> mean mu (fun a => c * f a + e) = c * mean mu f + e.
Proof. intros. rewrite mean_plus, mean_scale, mean_const by assumption. reflexivity. Qed.

Lemma mean_le {A} (mu : law A) f g : is_probability mu -> (forall a, f a <= g a) -> mean mu f <= mean mu g.
Proof.
  intros [weights _] below. induction mu as [|[w a] mu IH]; simpl; [lra|].
  apply Rplus_le_compat.
  - apply Rmult_le_compat_l; [apply (weights w a); left; reflexivity | apply below].
  - apply IH. intros v z member. apply (weights v z). right. exact member.
Qed.

Lemma mean_at_least {A} (mu : law A) c f : is_probability mu -> (forall a, c <= f a) -> c <= mean mu f.
Proof. intros. rewrite <- (mean_const mu c) at 1 by assumption. apply mean_le; assumption. Qed.

Lemma mean_at_most {A} (mu : law A) c f : is_probability mu -> (forall a, f a <= c) -> mean mu f <= c.
Proof. intros. rewrite <- (mean_const mu c) by assumption. apply mean_le; assumption. Qed.

(** Fubini's theorem. *)
Lemma mean_swap {A B} (mu : law A) (nu : law B) f :
  mean mu (fun a => mean nu (f a)) = mean nu (fun b => mean mu (fun a => f a b)).
Proof.
  induction mu as [|[w a] mu IH]; simpl.
  - induction nu as [|[v b] nu IH]; simpl; [|rewrite <- IH]; ring.
  - rewrite mean_plus, mean_scale, IH. reflexivity.
Qed.

Lemma iid_mean_ext {A} (mu : law A) n : forall f g,
  (forall sample, length sample = n -> f sample = g sample) -> iid_mean mu n f = iid_mean mu n g.
Proof.
  induction n as [|n IH]; intros f g same; simpl; [auto|].
  apply mean_ext. intros a. apply IH. intros. apply same. simpl. congruence.
Qed.

Lemma iid_mean_le {A} (mu : law A) n : is_probability mu -> forall f g,
  (forall sample, length sample = n -> f sample <= g sample) -> iid_mean mu n f <= iid_mean mu n g.
Proof.
  intros is_law. induction n as [|n IH]; intros f g below; simpl; [auto|].
  apply mean_le; [exact is_law|]. intros a. apply IH. intros. apply below. simpl. congruence.
Qed.

Lemma iid_mean_plus {A} (mu : law A) n : forall f g,
  iid_mean mu n (fun sample => f sample + g sample) = iid_mean mu n f + iid_mean mu n g.
Proof.
  induction n as [|n IH]; intros f g; simpl; [reflexivity|].
  rewrite <- mean_plus. apply mean_ext. intros a. apply IH.
Qed.

Lemma iid_mean_scale {A} (mu : law A) n c : forall f,
  iid_mean mu n (fun sample => c * f sample) = c * iid_mean mu n f.
Proof.
  induction n as [|n IH]; intros f; simpl; [reflexivity|].
  rewrite <- mean_scale. apply mean_ext. intros a. apply IH.
Qed.

Lemma iid_mean_const {A} (mu : law A) n c : is_probability mu -> iid_mean mu n (fun _ => c) = c.
Proof. intros. induction n as [|n IH]; simpl; [reflexivity|]. rewrite IH. apply mean_const. assumption. Qed.

Lemma iid_mean_swap {A B} (mu : law A) (nu : law B) n : forall f,
  iid_mean mu n (fun sample => mean nu (f sample)) = mean nu (fun b => iid_mean mu n (fun sample => f sample b)).
Proof.
  induction n as [|n IH]; intros f; simpl; [reflexivity|].
  rewrite <- mean_swap. apply mean_ext. intros a. apply IH.
Qed.

Lemma indicator_cases (statement : Prop) :
  statement /\ indicator statement = 1 \/ ~ statement /\ indicator statement = 0.
Proof. unfold indicator. destruct (sig_not_dec statement); [left | right]; tauto. Qed.

(** Markov's inequality. *)
Lemma markov P n delta f limit : 0 < limit ->
  (forall sample, 0 <= f sample) -> iid_mean (data P) n f <= delta * limit ->
  with_confidence P n delta (fun sample => f sample <= limit).
Proof.
  intros positive nonnegative moment. apply Rmult_le_reg_l with limit; [exact positive|].
  rewrite <- iid_mean_scale, (Rmult_comm limit delta). eapply Rle_trans; [|exact moment].
  apply iid_mean_le; [apply data_is_probability|]. intros sample _. specialize (nonnegative sample).
  destruct (indicator_cases (~ f sample <= limit)) as [[? ->] | [_ ->]]; lra.
Qed.

(** Markov's inequality for the prior mean of a statistic whose mean is at most [moment] for each predictor. *)
Lemma markov_under_prior P n delta f moment : 0 < delta -> 0 < moment ->
  (forall sample h, 0 <= f sample h) -> (forall h, iid_mean (data P) n (fun sample => f sample h) <= moment) ->
  with_confidence P n delta (fun sample => mean (prior P) (f sample) <= moment / delta).
Proof.
  intros ? ? nonnegative moments. apply markov.
  - apply Rdiv_lt_0_compat; assumption.
  - intros sample. apply mean_at_least; [apply prior_is_probability | apply nonnegative].
  - replace (delta * (moment / delta)) with moment by (field; lra).
    rewrite iid_mean_swap. apply mean_at_most; [apply prior_is_probability | exact moments].
Qed.
